% ---- Exact projection ----
%
% A region is a list of rows over the names of the shown unknowns. Every choice is made, and then
% the other unknowns are eliminated. One that cannot be takes each of its whole values in turn.

%!  region(+Shown, +Store0, -Store, -Region) is nondet: Shown is shown(P, FeatureIds).
region(Shown, Store0, Store, Region) :-
    propagate(Store0, Store1),
    point(Store1, Point),
    shadow(Shown, Store1, Shadow),
    Store1 = store(Us, Rows, Choices),
    (   Shadow = split(Name)
    ->  get_dict(Name, Us, U), get_dict(Name, Point, Value),
        around(U, Value),
        region(Shown, Store1, Store, Region)
    ;   Shadow == choose
    ->  Choices = [choice(_, Cases)|Rest],
        member(case(Atoms, _), Cases),
        foldl(assume, Atoms, store(Us, Rows, Rest), Store2),
        region(Shown, Store2, Store, Region)
    ;   Store = Store1, Region = Shadow
    ).

% A region, split(Name) if an unknown's cases must be listed, or `choose` if a choice may matter.
shadow(shown(P, Ids), store(Us, Posted, Choices), Shadow) :-
    findall(Value, ( member(Id, Ids), feature(P, Id, _, _, Value) ), Values),
    distinct_all(Bit, ( member(Value, Values), value_bit(Value, Bit) ), Bits),
    distinct_all(Name, ( member(Value, Values), value_number(Us, Value, Name) ), Numbers),
    convlist(named_row, Posted, Named),
    ord_union(Bits, Numbers, Seeds),
    tied(Seeds, Named, Tied),
    exclude(one_category(P, Us), Tied, Rows),
    names_in(Rows, Read),
    (   (   member(Name, Read), get_dict(Name, Us, u(_, bit, _, _, _, _))
        ;   member(number(Sum, Name, _), Values), unfixed(Us, Name),
            linear(Sum, [Number-_], _), memberchk(Number, Read)
        )
    ->  Shadow = split(Name)
    ;   Choices \== [], member(Seed, Seeds), unfixed(Us, Seed)
    ->  Shadow = choose
    ;   ord_union(Numbers, Read, Names),
        foldl(bound_rows(Us), Names, System, Rows),
        exclude(unfixed(Us), Bits, Settled),
        foldl(bound_rows(Us), Settled, Categories, []),
        eliminate(Us, Numbers, System, Result),
        ( Result = split(_) -> Shadow = Result ; append(Categories, Result, Shadow) )
    ).

distinct_all(Template, Goal, Set) :- findall(Template, Goal, List), sort(List, Set).

value_bit(category(Labels), Bit) :- member(_-Bit, Labels), atom(Bit).
value_bit(number(_, Bit, _), Bit) :- atom(Bit).

% The number of a feature that is missing means nothing, so it is not shown.
value_number(Us, number(Sum, Bit, _), Name) :-
    linear(Sum, [Name-_], _),
    \+ ( atom(Bit), get_dict(Bit, Us, U), fixed(U, 1) ).

unfixed(Us, Name) :- atom(Name), get_dict(Name, Us, U), \+ fixed(U, _).

named_row(row(Terms0, Constant0, Op), row(Named, Constant, Op)) :-
    without_fixed(Terms0, Constant0, Terms, Constant),
    Terms \== [],
    maplist([U-Weight, Name-Weight]>>arg(1, U, Name), Terms, Named).

names_in(Rows, Names) :-
    distinct_all(Name, ( member(row(Terms, _, _), Rows), member(Name-_, Terms) ), Names).

% The rows that lead to these names. The others have a point, so they say nothing about them.
tied(Names, Rows, Tied) :-
    partition(reads_any(Names), Rows, Near, Far),
    (   Near == [] -> Tied = []
    ;   names_in(Near, More), tied(More, Far, Rest), append(Near, Rest, Tied)
    ).

reads_any(Names, row(Terms, _, _)) :- member(Name-_, Terms), ord_memberchk(Name, Names), !.

% The row weighs all the categories left to one feature alike, so it holds whichever is taken.
one_category(P, Us, row(Terms, _, _)) :-
    pairs_keys_values(Terms, Names, Weights),
    sort(Weights, [_]),
    sort(Names, Bits),
    feature(P, _, _, _, category(Labels)),
    distinct_all(Bit, ( member(_-Bit, Labels), unfixed(Us, Bit) ), Bits), !.

bound_rows(Us, Name) -->
    { get_dict(Name, Us, U), U = u(_, _, _, Low, High, _) },
    (   { fixed(U, Value) } -> { Constant is -Value }, [row([Name-1], Constant, =)]
    ;   bound_row(Name, -1, Low), bound_row(Name, 1, High)
    ).

bound_row(_, _, none) --> [].
bound_row(Name, Sign, End-Open) -->
    { Constant is -Sign*End, ( Open == 1 -> Op = (<) ; Op = (=<) ) },
    [row([Name-Sign], Constant, Op)].

%!  covers(+Region, +Store): every point of the store lies in the region.
covers(Region, store(Us, _, _)) :- maplist(follows(Us), Region).
