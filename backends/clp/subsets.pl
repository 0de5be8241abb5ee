% ---- Minimal sets, after Ignatiev, Narodytska and Marques-Silva (AAAI 2019) ----
%
% The problem is the search for a counterexample. A unit(Name, Weight, FeatureIds, Pins) is kept or
% dropped whole, and a set of units is a bit mask. Pinning a `reason` leaves no counterexample.
% Pinning all but a `contrast` leaves one. The minimal sets of each side hit those of the other.

opposite(reason, contrast).
opposite(contrast, reason).

all_units(Units, Set) :- length(Units, Count), Set is (1 << Count) - 1.

unit_in(Units, Set, Unit) :- nth0(Index, Units, Unit), getbit(Set, Index) =:= 1.

counterexample(P, Units, Pinned, Point) :-
    findall(all(Pins), unit_in(Units, Pinned, unit(_, _, _, Pins)), Conditions),
    problem(P, Conditions, Theory),
    once(solve(satisfiable(Theory, Point))).

overturned(P, Units, Freed, Point) :-
    all_units(Units, All),
    Pinned is All xor Freed,
    counterexample(P, Units, Pinned, Point).

enough(reason, P, Units, Set) :- \+ counterexample(P, Units, Set, _).
enough(contrast, P, Units, Set) :- overturned(P, Units, Set, _).

%!  shrink(+Side, +P, +Units, +Set, -Minimal): Algorithm 1 drops each unit in turn, if it can.
shrink(Side, P, Units, Set, Minimal) :-
    findall(Bit, ( nth0(Index, Units, _), Bit is Set /\ (1 << Index), Bit > 0 ), Bits),
    foldl(try_to_drop(Side, P, Units), Bits, Set, Minimal).

try_to_drop(Side, P, Units, Bit, Set, Kept) :-
    Rest is Set xor Bit,
    ( enough(Side, P, Units, Rest) -> Kept = Rest ; Kept = Set ).

%!  minimal_set(+Side, +Kind, +P, +Units, -Set) is nondet.
%
%   Of Kind `subset`, Algorithm 1's comes first. Of Kind `cardinality`, Algorithm 2 gives the
%   lightest first.
minimal_set(Side, Kind, P, Units, Set) :- minimal_set(Side, Kind, P, Units, [], [], Set).

minimal_set(Side, Kind, P, Units, Found, Others, Set) :-
    all_units(Units, All),
    (   Kind-Found-Others == subset-[]-[] -> Candidate = All
    ;   hitting_set(Kind, Units, Others, Found, Candidate)
    ),
    (   enough(Side, P, Units, Candidate)
    ->  shrink(Side, P, Units, Candidate, New),
        ( Set = New ; minimal_set(Side, Kind, P, Units, [New|Found], Others, Set) )
    ;   opposite(Side, Other),
        Outside is All xor Candidate,
        shrink(Other, P, Units, Outside, Missed),
        minimal_set(Side, Kind, P, Units, Found, [Missed|Others], Set)
    ).

% A set that meets each of Targets and holds none of Blocked: any one, or else the lightest.
hitting_set(subset, Units, Targets, Blocked, Set) :-
    once(hitting(Targets, Blocked, Units, best(none), 0, 0-0, _-Set)).
hitting_set(cardinality, Units, Targets, Blocked, Set) :-
    Best = best(none),
    forall(hitting(Targets, Blocked, Units, Best, 0, 0-0, Better), nb_setarg(1, Best, Better)),
    Best = best(_-Set).

hitting(Targets, Blocked, Units, Best, Banned, Weight-Chosen, Result) :-
    \+ ( Best = best(Least-_), Weight >= Least ),
    \+ ( member(Known, Blocked), Known /\ Chosen =:= Known ),
    (   aggregate_all(min(Count, Options),
                      ( member(Target, Targets), Target /\ Chosen =:= 0,
                        Options is Target /\ \Banned, Count is popcount(Options) ),
                      min(_, Fewest))
    ->  nth0(Index, Units, unit(_, Own, _, _)),
        getbit(Fewest, Index) =:= 1,
        Tried is Banned \/ (Fewest /\ ((1 << Index) - 1)),
        Heavier is Weight + Own,
        Larger is Chosen \/ (1 << Index),
        hitting(Targets, Blocked, Units, Best, Tried, Heavier-Larger, Result)
    ;   Result = Weight-Chosen
    ).
