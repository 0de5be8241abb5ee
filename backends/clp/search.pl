% ---- Branch and bound over the open choices and the whole unknowns ----
%
% clpq's bb_inf is not used: it takes the limit of a strict inequality for a point, and fails alike
% on an unbounded problem and on one without points.

%!  point(+Store, -Point) is semidet: Point maps each name to a value.
point(Store, Point) :-
    Zero = u(goal, real, 0, 0-0, 0-0, 0),
    findall(P, once(improvement(Zero, best(none), Store, at(_, P))), [Point]).

%!  optimum(+Sum, +Store, :Report, -Optimum) is semidet.
%
%   Optimum is `unbounded` or at(Infimum, Point), where the sum equals the infimum if it can and is
%   just above it otherwise. Report is called on a first lower bound, and on each better optimum.
optimum(Sum, Store0, Report, Optimum) :-
    Best = best(none),
    \+ ( with_goal(Sum, Goal, Store0, Store),
         ( infimum(Goal, Floor) -> call(Report, floor(Floor)) ; true ),
         improvement(Goal, Best, Store, Better),
         call(Report, Better),
         Better == unbounded
       )
    ->  Best = best(Optimum-_)
    ;   Optimum = unbounded.

with_goal(Sum, Goal, Store0, Store) :-
    Store0 = store(Us, _, _),
    terms(Us, Sum, Terms, Constant),
    Goal = u(goal, real, _, none, none, 0),
    assume(row([Goal-(-1)|Terms], Constant, =), Store0, Store1),
    propagate(Store1, Store).

infimum(u(_, _, X, _, _, _), Infimum) :- inf(X, Infimum).

% Each solution beats the last one, which Best keeps across backtracking.
improvement(Goal, Best, Store0, Optimum) :-
    beat(Best, Goal),
    propagate(Store0, Store),
    unknowns(Store, Us),
    (   guess(Goal, Us, Infimum)
    ->  (   broken(Store, Us, Split)
        ->  branch(Split, Goal, Best, Store, Optimum)
        ;   findall(Settled, settle(Goal, Infimum, Store, Us, Settled), [Optimum-Attained]),
            nb_setarg(1, Best, Optimum-Attained)
        ;   beat(Best, Goal),
            undecided(Store, Us, Split),
            branch(Split, Goal, Best, Store, Optimum)
        )
    ;   Store = store(_, _, [Choice|_])
    ->  branch(Choice, Goal, Best, Store, Optimum)
    ;   point(Store, _),  % a ray of a rational polyhedron leads from one whole point to others
        Optimum = unbounded
    ).

% An infimum that is not attained is beaten by the same one, attained.
beat(best(none), _).
beat(best(at(Infimum, _)-Attained), Goal) :- narrow(below(Goal, Infimum, Attained)).

% The relaxation's best vertex only guides the search: clpq puts it on strict bounds, and gives 0
% for an unknown that plays no part in it.
guess(u(_, _, X, _, _, _), Us, Infimum) :-
    maplist(arg(3), Us, Xs),
    inf(X, Infimum, Xs, Vertex),
    maplist(note_guess, Us, Vertex).

note_guess(U, Value0) :-
    U = u(_, _, _, Low, High, _),
    (   Low = L-_, Value0 < L -> Value = L
    ;   High = H-_, Value0 > H -> Value = H
    ;   Value = Value0
    ),
    setarg(6, U, Value).

guessed(above(u(_, _, _, _, _, Guess), N, Open)) :- ( Open == 1 -> Guess > N ; Guess >= N ).
guessed(below(u(_, _, _, _, _, Guess), N, Open)) :- ( Open == 1 -> Guess < N ; Guess =< N ).
guessed(row(Terms, Constant, Op)) :-
    foldl(add_guess, Terms, Constant, Sum),
    ( Op == (=) -> Sum =:= 0 ; call(Op, Sum, 0) ).
guessed(choice(_, Cases)) :- guessed_case(Cases, _).

add_guess(u(_, _, _, _, _, Guess)-Weight, Sum0, Sum) :- Sum is Sum0 + Weight*Guess.

guessed_case(Cases, Atoms) :- member(case(Atoms, _), Cases), maplist(guessed, Atoms), !.

% ---- Where to branch ----

% What the guess breaks: a category, else a disjunction, else the widest choice, else an integer.
broken(_, Us, Split) :- fractional(bit, Us, Split), !.
broken(store(_, _, Choices), _, Split) :-
    exclude(guessed, Choices, Broken),
    map_list_to_pairs(urgency, Broken, Ranked),
    keysort(Ranked, [_-Split|_]), !.
broken(_, Us, Split) :- fractional(int, Us, Split), !.

fractional(Sort, Us, around(U, Guess)) :-
    member(U, Us), U = u(_, Sort, _, _, _, Guess), \+ integer(Guess).

urgency(choice(relu(Y, S, _, _, _), _), 1-Rank) :-
    arg(6, Y, Output), arg(6, S, Slack),
    Rank is -min(Output, Slack).
urgency(choice(targets(Targets), Cases), Urgency) :-
    foldl(add_width, Targets, 0, Width),
    ( Width =:= 0 -> length(Cases, Count), Urgency = 0-Count ; Rank is -Width, Urgency = 1-Rank ).

add_width(u(_, _, _, Low, High, _), Sum0, Sum) :-
    ( Low = L-_, High = H-_ -> Sum is Sum0 + H - L ; Sum = Sum0 ).

undecided(store(_, _, [Choice|_]), _, Choice) :- !.
undecided(_, Us, around(U, Guess)) :-
    member(U, Us), integral(U), \+ fixed(U, _), !,
    arg(6, U, Guess).
undecided(_, _, _) :- throw(error(unsettled_store, _)).  % failing would deny a point that exists

branch(around(U, Guess), Goal, Best, Store, Optimum) :-
    around(U, Guess),
    improvement(Goal, Best, Store, Optimum).
branch(choice(Kind, Cases), Goal, Best, store(Us, Rows, Choices0), Optimum) :-
    exclude(same_choice(Cases), Choices0, Choices),
    Store0 = store(Us, Rows, Choices),
    convlist(promise(Kind, Goal, Store0), Cases, Ranked),
    keysort(Ranked, Sorted),
    member(rank(Infimum, _, _)-Atoms, Sorted),
    \+ ( Best = best(at(Known, _)-_), number(Infimum), Infimum > Known ),
    foldl(assume, Atoms, Store0, Store),
    improvement(Goal, Best, Store, Optimum).

same_choice(Cases, choice(_, Others)) :- same_term(Cases, Others).

% The nearer side first, but an endless side last.
around(U, Guess) :- integer(Guess), fix(U, Guess).
around(U, Guess) :-
    U = u(_, _, _, Low, High, _),
    (   (   High == none -> ( Low \== none ; Guess > 0 )
        ;   Low \== none, 2*(Guess - floor(Guess)) < 1
        )
    ->  member(Cut, [below(U, Guess, 1), above(U, Guess, 1)])
    ;   member(Cut, [above(U, Guess, 1), below(U, Guess, 1)])
    ),
    narrow(Cut).

% Cases go by their bound, then by the room that they leave in the rows, then by the guess.
promise(Kind, Goal, Store, case(Atoms, Ranges), rank(Infimum, Strain, Misses)-Atoms) :-
    (   fixed(Goal, Value)
    ->  Infimum = Value
    ;   findall(I,
                ( foldl(assume, Atoms, Store, _), ( infimum(Goal, I) -> true ; I = none ) ),
                [Infimum])
    ),
    Store = store(_, Rows, _),
    ( Kind = targets(Targets) -> foldl(add_strain(Rows), Targets, Ranges, 0, Strain) ; Strain = 0 ),
    exclude(guessed, Atoms, Missed),
    length(Missed, Misses).

add_strain(Rows, Target, Low-_, Strain0, Strain) :-
    aggregate_all(sum(Weight*Low),
                  ( number(Low), member(row(Terms, _, _), Rows),
                    member(U-Weight, Terms), U == Target ),
                  Sum),
    Strain is Strain0 + Sum.

% ---- From a guess that breaks nothing to a true point ----

% It fails where the guess lies on a strict bound that its own cases cannot come near.
settle(Goal, Infimum, store(Unknowns, _, Choices), Us, at(Infimum, Point)-Attained) :-
    maplist(follow_guess, Choices),
    include(integral, Us, Whole),
    maplist(take_guess, Whole),
    arg(3, Goal, X),
    (   {X = Infimum}
    ->  Attained = 1
    ;   inf(X, Infimum0), Infimum0 =:= Infimum,
        Attained = 0,
        Near is Infimum + max(1, abs(Infimum)) rdiv 8_000_000,
        {X =< Near}
    ),
    maplist(take_value, Us, Pairs),
    is_dict(Unknowns, Tag),
    dict_pairs(Point, Tag, Pairs).

follow_guess(choice(_, Cases)) :- !, guessed_case(Cases, Atoms), maplist(follow_guess, Atoms).
follow_guess(row(Terms, Constant, Op)) :- !, post(Terms, Constant, Op).
follow_guess(Cut) :- narrow(Cut).

take_guess(u(_, _, X, _, _, Guess)) :- {X = Guess}.

% Any value between its infimum and its supremum leaves the other unknowns a solution.
take_value(U, Name-X) :-
    U = u(Name, _, X, _, _, _),
    (   ( nonvar(X) ; take_guess(U) ) -> true
    ;   (   inf(X, Low)
        ->  ( sup(X, High) -> true ; High is Low + 2 )
        ;   sup(X, High), Low is High - 2
        ),
        short_between(Low, High, 1, Value),
        {X = Value}
    ).

short_between(Low, High, Unit, Value) :-
    Middle is round((Low + High) rdiv (2*Unit))*Unit,
    (   ( Low < Middle, Middle < High ) -> Value = Middle
    ;   Low =:= High -> Value = Low
    ;   Finer is Unit rdiv 10,
        short_between(Low, High, Finer, Value)
    ).
