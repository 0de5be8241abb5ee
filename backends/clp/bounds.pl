% ---- What the bounds alone decide ----

%!  truth(+Atom, -Truth): true, false or open.
truth(above(u(_, _, _, Low, High, _), N, Open), Truth) :-
    (   High = H-O, ( H < N -> true ; H =:= N, O + Open > 0 ) -> Truth = false
    ;   Low = L-O, ( L > N -> true ; L =:= N, O >= Open ) -> Truth = true
    ;   Truth = open
    ).
truth(below(u(_, _, _, Low, High, _), N, Open), Truth) :-
    (   Low = L-O, ( L > N -> true ; L =:= N, O + Open > 0 ) -> Truth = false
    ;   High = H-O, ( H < N -> true ; H =:= N, O >= Open ) -> Truth = true
    ;   Truth = open
    ).
truth(row(Terms, Constant, Op), Truth) :-
    range(Terms, Constant, Low, High),
    (   Low \== none, ( Op == (<) -> Low >= 0 ; Low > 0 ) -> Truth = false
    ;   High == none -> Truth = open
    ;   Op == (=) -> ( High < 0 -> Truth = false ; Low == High -> Truth = true ; Truth = open )
    ;   ( Op == (<) -> High < 0 ; High =< 0 ) -> Truth = true
    ;   Truth = open
    ).
truth(choice(_, Cases), Truth) :-
    convlist(open_case, Cases, Open),
    (   Open == [] -> Truth = false
    ;   memberchk(case([], _), Open) -> Truth = true
    ;   Truth = open
    ).

%!  unsettled(+Atoms, -Open): those that are not yet true. It fails if one is false.
unsettled([], []).
unsettled([Atom|Atoms], Open) :-
    truth(Atom, Truth),
    ( Truth == open -> Open = [Atom|Rest] ; Truth == true, Open = Rest ),
    unsettled(Atoms, Rest).

open_case(case(Atoms, Ranges), case(Open, Ranges)) :- unsettled(Atoms, Open).

range(Terms, Constant, Low, High) :-
    ( extreme(Terms, -1, Constant, Least, 0, _) -> Low = Least ; Low = none ),
    ( extreme(Terms, 1, Constant, Most, 0, _) -> High = Most ; High = none ).

% A sum's least (-1) or greatest (1) value, and how many of the bounds that give it are open.
extreme([], _, Sum, Sum, Opens, Opens).
extreme([u(_, _, _, Low, High, _)-Weight|Terms], Way, Sum0, Sum, Opens0, Opens) :-
    ( sign(Weight) =:= Way -> High = End-Open ; Low = End-Open ),
    Sum1 is Sum0 + Weight*End,
    Opens1 is Opens0 + Open,
    extreme(Terms, Way, Sum1, Sum, Opens1, Opens).

%!  propagate(+Store0, -Store): narrows bounds and drops cases, until no more case goes.
propagate(store(Us, Rows0, Choices), Store) :-
    exclude(always, Rows0, Rows),
    maplist(squeeze, Rows),
    foldl(revise, Choices, store(Us, Rows, [])-same, store(_, Rows1, Revised)-Change),
    reverse(Revised, InOrder),
    (   Change == same
    ->  Store = store(Us, Rows1, InOrder)
    ;   propagate(store(Us, Rows1, InOrder), Store)
    ).

always(row(Terms, Constant, Op)) :-
    extreme(Terms, 1, Constant, Most, 0, _),
    ( Op == (<) -> Most < 0 ; Most =< 0 ).

% No term of a row can rise further than the least values of the others leave room for.
squeeze(row(Terms, Constant, Op)) :-
    openness(Op, Strict),
    (   extreme(Terms, -1, Constant, Least, Strict, Opens)
    ->  Room is -Least,
        maplist(squeeze_term(Room, Opens), Terms)
    ;   true
    ).

squeeze_term(Room, Opens, U-Weight) :-
    U = u(_, _, _, Low, High, _),
    (   Low = L-_, High = H-_, abs(Weight)*(H - L) < Room
    ->  true
    ;   ( Weight > 0 -> Low = End-Own, Side = below ; High = End-Own, Side = above ),
        Exact is End + Room rdiv Weight,
        Open is min(1, Opens - Own),
        outward(Exact, sign(Weight), 48, Bound),
        Cut =.. [Side, U, Bound, Open],
        (   integral(U) -> narrow(Cut)
        ;   truth(Cut, Truth),
            ( Truth == open -> note_bound(Cut) ; Truth == true )  % clpq implies it already
        )
    ).

% Rounds a long number up (1) or down (-1) to some significant bits, so that numbers stay short.
outward(Number, Way, Bits, Bound) :-
    rational(Number, Numerator, Denominator),
    (   msb(Denominator) =< 2*Bits
    ->  Bound = Number
    ;   Scale is 1 << max(0, Bits + msb(Denominator) - msb(abs(Numerator))),
        Bound is Way*ceiling(Way*Number*Scale) rdiv Scale
    ).

% A choice goes once a case is true. What its remaining cases have in common joins the store.
revise(Choice, Store0-Change0, Store-Change) :-
    Choice =.. [Age, Kind0, Cases0],
    tighten(Kind0, Kind),
    convlist(open_case, Cases0, Cases),
    Cases = [case(First, _)|Others],
    (   memberchk(case([], _), Cases)
    ->  Store = Store0, Change = Change0
    ;   Age == choice, same_length(Cases, Cases0)
    ->  keep(choice(Kind, Cases), Store0, Store), Change = Change0
    ;   Change = changed,
        include(shared_by(Others), First, Shared),
        foldl(assume, Shared, Store0, Store1),
        (   Others == [] -> Store = Store1
        ;   bound_targets(Kind, Cases),
            maplist(case_without(Shared), Cases, Rest),
            keep(choice(Kind, Rest), Store1, Store)
        )
    ).

shared_by(Cases, Atom) :- forall(member(case(Atoms, _), Cases), among(Atoms, Atom)).

among([First|Rest], Term) :- ( First == Term -> true ; among(Rest, Term) ).

case_without(Shared, case(Atoms, Ranges), case(Rest, Ranges)) :-
    exclude(among(Shared), Atoms, Rest).

bound_targets(relu(_, _, _, _, _), _).
bound_targets(targets(Targets), [case(_, First)|Cases]) :-
    foldl(widen, Cases, First, Hull),
    maplist(bound_target, Targets, Hull).

widen(case(_, Ranges), Hull0, Hull) :- maplist(join, Ranges, Hull0, Hull).

join(L1-H1, L2-H2, Low-High) :-
    ( number(L1), number(L2) -> Low is min(L1, L2) ; Low = none ),
    ( number(H1), number(H2) -> High is max(H1, H2) ; High = none ).

bound_target(U, Low-High) :-
    ( Low == none -> true ; narrow(above(U, Low, 0)) ),
    ( High == none -> true ; narrow(below(U, High, 0)) ).

% A ReLU lies under the chord across its input's range. Each chord is one more row for the simplex,
% so a new one is drawn only where it halves the gap that the last one left.
tighten(targets(Targets), targets(Targets)).
tighten(relu(Y, S, Terms, Constant, Gap0), relu(Y, S, Terms, Constant, Gap)) :-
    range(Terms, Constant, Low, High),
    (   number(High), High =< 0 -> narrow(below(Y, 0, 0)), Gap = Gap0
    ;   number(Low), Low >= 0 -> narrow(below(S, 0, 0)), Gap = Gap0
    ;   number(Low), number(High), \+ fixed(Y, _), \+ fixed(S, _),
        reach(Y, High, Rise), reach(S, -Low, Fall),
        Gap is Rise*Fall rdiv (Rise + Fall),
        ( Gap0 == none -> true ; 2*Gap < Gap0 )
    ->  Area is -Rise*Fall,
        post([Y-Fall, S-Rise], Area, =<)
    ;   Gap = Gap0
    ).

reach(u(_, _, _, _, High, _), Limit, Reach) :-
    ( High = Known-_ -> Least is min(Known, Limit) ; Least is Limit ),
    outward(Least, 1, 10, Reach).
