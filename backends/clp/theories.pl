% ---- Theories and their operators, after REASONX (State, Ruggieri and Turini, 2023) ----
%
% A theory is a disjunction of constraints, and solve/3 adds each of them to the store in turn.
%
%   typec(P)                     the domains of the unknowns
%   given(Conditions)            such as the values that an explanation pins
%   userc(P)                     the constraints and the models, whose choices are made on demand
%   inst(P, Tree, Note)          the paths of a tree
%   cross(Theories)              one disjunct of each
%   satisfiable(T, Point)        the disjuncts that have a point
%   minimize(T, Sum, Optimum)    those, each with its optimum
%   project(T, Shown, Region)    their shadows on some features

solve(Theory) :- solve(Theory, _, _).

solve(typec(P), _, Store) :- declare(P, Store).
solve(given(Conditions), Store0, Store) :- require(all(Conditions), Store0, Store).
solve(userc(P), Store0, Store) :-
    findall(Condition, constraint(P, Condition), Conditions),
    require(all(Conditions), Store0, Store1),
    Store1 = store(Unknowns, _, _),
    findall(Switch-Targets, switch(P, Switch, Targets), Switches),
    maplist(switch_choice(P, Unknowns), Switches, Choices),
    foldl(assume, Choices, Store1, Store2),
    propagate(Store2, Store).
solve(inst(P, Tree, Note), Store0, Store) :-
    path(P, Tree, Conditions, _, Note),
    solve(given(Conditions), Store0, Store).
solve(cross(Theories), Store0, Store) :- foldl(solve, Theories, Store0, Store).
solve(satisfiable(Theory, Point), Store0, Store) :-
    solve(Theory, Store0, Store),
    point(Store, Point).
solve(minimize(Theory, Sum, Optimum), Store0, Store) :-
    solve(Theory, Store0, Store),
    optimum(Sum, Store, [_]>>true, Optimum).
solve(project(Theory, Shown, Region), Store0, Store) :-
    solve(Theory, Store0, Store1),
    region(Shown, Store1, Store, Region).

%!  problem(+P, +Conditions, -Theory): the conditions come early, so what they fix is a constant.
problem(P, Conditions, cross([typec(P), given(Conditions), userc(P)])).
