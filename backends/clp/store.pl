% ---- The store: linear constraints in clpq, and choices that are still open ----

:- set_prolog_flag(optimise, true).
:- use_module(library(clpq), [{}/1, inf/2, inf/4, sup/2, entailed/1]).

% A store is store(Unknowns, Rows, Choices), where Unknowns maps each name to
%
%   u(Name, Sort, Variable, Low, High, Guess)
%
% Low and High are Number-Open, with Open 0 or 1, or else `none`. They change in place, and clpq's
% constraints on Variable always imply them, so they settle most conditions without the simplex.

declare(P, store(Unknowns, [], [])) :-
    findall(Name-u(Name, Sort, _, none, none, 0), unknown(P, Name, Sort, _, _), Pairs),
    dict_pairs(Unknowns, unknowns, Pairs),
    findall(Name-Low-High, unknown(P, Name, _, Low, High), Ranges),
    maplist(declare_range(Unknowns), Ranges).

declare_range(Unknowns, Name-Low-High) :-
    get_dict(Name, Unknowns, U),
    ( Low == none -> true ; narrow(above(U, Low, 0)) ),
    ( High == none -> true ; narrow(below(U, High, 0)) ).

unknowns(store(Unknowns, _, _), Us) :-
    dict_pairs(Unknowns, _, Pairs),
    pairs_values(Pairs, Us).

fixed(u(_, _, _, Value-0, Value-0, _), Value).

integral(u(_, Sort, _, _, _, _)) :- Sort \== real.

% ---- Conditions become atoms: above/3, below/3, row/3 and choice/2 ----

%!  linear(+Sum, -Terms, -Constant): Terms are Name-Weight. A sum names no unknown twice.
linear(Sum, Terms, Constant) :- linear(Sum, 1, Terms, [], 0, Constant).

linear(N, K, Ts, Ts, C0, C) :- number(N), !, C is C0 + K*N.
linear(Name, K, [Name-K|Ts], Ts, C, C) :- atom(Name), !.
linear(A+B, K, Ts0, Ts, C0, C) :- linear(A, K, Ts0, Ts1, C0, C1), linear(B, K, Ts1, Ts, C1, C).
linear(A-B, K, Ts0, Ts, C0, C) :- linear(A+ -B, K, Ts0, Ts, C0, C).
linear(-A, K, Ts0, Ts, C0, C) :- J is -K, linear(A, J, Ts0, Ts, C0, C).
linear(N*A, K, Ts0, Ts, C0, C) :- J is K*N, linear(A, J, Ts0, Ts, C0, C).

%!  comparison(+Comparison, -Row): the row says that Terms + Constant is <, =< or = 0.
comparison(A < B, row(Ts, C, <)) :- linear(A-B, Ts, C).
comparison(A =< B, row(Ts, C, =<)) :- linear(A-B, Ts, C).
comparison(A = B, row(Ts, C, =)) :- linear(A-B, Ts, C).
comparison(A >= B, row(Ts, C, =<)) :- linear(B-A, Ts, C).
comparison(A > B, row(Ts, C, <)) :- linear(B-A, Ts, C).

terms(Unknowns, Sum, Terms, Constant) :-
    linear(Sum, Named, Constant),
    maplist(look_up(Unknowns), Named, Terms).

look_up(Unknowns, Name-Weight, U-Weight) :- get_dict(Name, Unknowns, U).

atoms(Us, all(Conditions)) --> !, foldl(atoms(Us), Conditions).
atoms(Us, any(Conditions)) --> !,
    { maplist(alternative(Us), Conditions, Cases) },
    [choice(targets([]), Cases)].
atoms(Us, relu(Y, S, Sum)) --> !,
    { get_dict(Y, Us, Output), get_dict(S, Us, Slack), terms(Us, Sum, Terms, Constant),
      maplist(alternative(Us), [Y =< 0, S =< 0], Cases) },
    [choice(relu(Output, Slack, Terms, Constant, none), Cases)].
atoms(Us, Comparison) -->
    { comparison(Comparison, row(Named, Constant, Op)), maplist(look_up(Us), Named, Terms) },
    row_atoms(Terms, Constant, Op).

row_atoms([U-Weight], Constant, Op) --> !,
    { Root is -Constant rdiv Weight, openness(Op, Open) },
    (   { Op == (=) } -> [above(U, Root, 0), below(U, Root, 0)]
    ;   { Weight > 0 } -> [below(U, Root, Open)]
    ;   [above(U, Root, Open)]
    ).
row_atoms(Terms, Constant, Op) --> [row(Terms, Constant, Op)].

openness(Op, Open) :- ( Op == (<) -> Open = 1 ; Open = 0 ).

% A case is case(Atoms, Ranges), with the range Low-High of each target of its choice.
alternative(Us, Condition, case(Atoms, [])) :- atoms(Us, Condition, Atoms, []).

switch_choice(P, Us, Switch-Names, choice(targets(Targets), Cases)) :-
    maplist(named(Us), Names, Targets),
    findall(Conditions-Values, path(P, Switch, Conditions, Values, _), Paths),
    convlist(path_case(Us, Names), Paths, Cases).

named(Unknowns, Name, U) :- get_dict(Name, Unknowns, U).

% It fails where a target is known not to have the path's value, as on a path to another class.
path_case(Us, Names, Conditions-Values, case(Atoms, Ranges)) :-
    foldl(target_atoms(Us), Names, Values, Ranges, Atoms, Rest),
    atoms(Us, all(Conditions), Rest, []).

target_atoms(Us, Name, Value, Low-High, Atoms, Rest) :-
    atoms(Us, Name = Value, Own, []),
    unsettled(Own, Open),
    append(Open, Rest, Atoms),
    terms(Us, Value, Terms, Constant),
    range(Terms, Constant, Low, High).

% ---- Adding to the store ----

require(Condition, Store0, Store) :-
    Store0 = store(Unknowns, _, _),
    atoms(Unknowns, Condition, Atoms, []),
    foldl(assume, Atoms, Store0, Store).

assume(above(U, Number, Open), Store, Store) :- narrow(above(U, Number, Open)).
assume(below(U, Number, Open), Store, Store) :- narrow(below(U, Number, Open)).
assume(choice(Kind, Cases), Store0, Store) :- keep(fresh(Kind, Cases), Store0, Store).
assume(row(Terms0, Constant0, Op), Store0, Store) :-
    without_fixed(Terms0, Constant0, Terms, Constant),
    (   Terms = [_]
    ->  row_atoms(Terms, Constant, Op, Atoms, []),
        foldl(assume, Atoms, Store0, Store)
    ;   post(Terms, Constant, Op),
        Store0 = store(Us, Rows0, Choices),
        inequalities(row(Terms, Constant, Op), Rows, Rows0),
        Store = store(Us, Rows, Choices)
    ).

% A choice is fresh/2 until it is first propagated, and then choice/2.
keep(Choice, store(Us, Rows, Choices), store(Us, Rows, [Choice|Choices])).

without_fixed([], Constant, [], Constant).
without_fixed([U-Weight|Terms0], Constant0, Terms, Constant) :-
    (   fixed(U, Value)
    ->  Constant1 is Constant0 + Weight*Value,
        without_fixed(Terms0, Constant1, Terms, Constant)
    ;   Terms = [U-Weight|Rest],
        without_fixed(Terms0, Constant0, Rest, Constant)
    ).

inequalities(row(Terms, Constant, =)) --> !,
    { maplist(scaled_term(-1), Terms, Opposite), Negated is -Constant },
    [row(Terms, Constant, =<), row(Opposite, Negated, =<)].
inequalities(Row) --> [Row].

scaled_term(Factor, U-Weight, U-Scaled) :- Scaled is Factor*Weight.

post(Terms, Constant, Op) :- clpq_form(Terms, Constant, Op, Comparison), {Comparison}.

clpq_form(Terms, Constant, Op, Comparison) :-
    foldl(add_term, Terms, Constant, Sum),
    Comparison =.. [Op, Sum, 0].

add_term(u(_, _, X, _, _, _)-Weight, Sum, Sum + Weight*X).

%!  narrow(+Cut): a new bound, unless it is known. A whole unknown's bounds are whole and closed.
narrow(Cut0) :-
    rounded(Cut0, Cut),
    truth(Cut, Truth),
    (   Truth == open
    ->  note_bound(Cut),
        post_bound(Cut)
    ;   Truth == true
    ).

rounded(above(U, N, Open), above(U, Low, 0)) :- integral(U), !,
    ( Open == 1 -> Low is floor(N) + 1 ; Low is ceiling(N) ).
rounded(below(U, N, Open), below(U, High, 0)) :- integral(U), !,
    ( Open == 1 -> High is ceiling(N) - 1 ; High is floor(N) ).
rounded(Cut, Cut).

note_bound(above(U, Number, Open)) :- setarg(4, U, Number-Open).
note_bound(below(U, Number, Open)) :- setarg(5, U, Number-Open).

post_bound(above(u(_, _, X, _, _, _), N, Open)) :- ( Open == 1 -> {X > N} ; {X >= N} ).
post_bound(below(u(_, _, X, _, _, _), N, Open)) :- ( Open == 1 -> {X < N} ; {X =< N} ).

fix(U, Value) :- narrow(above(U, Value, 0)), narrow(below(U, Value, 0)).
