% ---- The facts that make a problem P. An atom such as x3 names an unknown ----
%
%   unknown(P, Name, Sort, Low, High)            Sort is real, int or bit. A bound may be `none`.
%   constraint(P, Condition)
%   switch(P, Tree, Targets)                     One path of the tree holds.
%   path(P, Tree, Conditions, Values, Note)      On this path, the targets have these values.
%   objective(P, Sum)                            To be minimized.
%   feature(P, Id, Instance, Name, Value)        How a feature of the spec is made of unknowns.
%   query(P, Title, Seconds, Limit, Question)
%
% A condition compares two sums, or is all(Conditions), any(Conditions) or relu(Y, S, Sum). The last
% says that Y or S is 0, where other facts say that both are at least 0 and that Y - S = Sum.
% A feature's value is category([Label-Bit, ...]) or number(Sum, MissingBit, Declared).

:- dynamic unknown/5, constraint/2, switch/3, path/5, objective/2, feature/5, query/5.
:- discontiguous unknown/5, constraint/2, switch/3, path/5, objective/2, feature/5, query/5.
