% ---- Fourier-Motzkin elimination, on rows over names that are known to have a point ----
%
% clpq's dump/3 is not used: it treats whole unknowns as reals, and may leave its own slacks behind.

%!  eliminate(+Unknowns, +Shown, +Rows, -Result): rows over the shown names, or else split(Name).
eliminate(Us, Shown, Rows0, Result) :-
    maplist(whole_row(Us), Rows0, Rows1),
    irredundant(Rows1, Rows),
    names_in(Rows, Names),
    ord_subtract(Names, Shown, Hidden),
    (   Hidden == []
    ->  Result = Rows
    ;   aggregate_all(min(Count, Fewer),
                      ( member(Name, Hidden), without(Us, Name, Rows, Fewer),
                        length(Fewer, Count) ),
                      min(_, Fewest))
    ->  eliminate(Us, Shown, Fewest, Result)
    ;   Hidden = [Name|_], Result = split(Name)
    ).

% A whole unknown goes like a real one if an equation, or every bound on one side of it, is whole.
without(Us, Name, Rows0, Rows) :-
    partition(reads_any([Name]), Rows0, Near, Far),
    (   select(Equation, Near, Others), Equation = row(_, _, =), lossless(Us, Name, Equation)
    ->  maplist(cancel(Name, Equation), Others, New)
    ;   foldl(inequalities, Near, Bounds, []),
        partition(limits_above(Name), Bounds, Uppers, Lowers),
        once(( member(Side, [Uppers, Lowers]), maplist(lossless(Us, Name), Side) )),
        findall(Row, ( member(A, Uppers), member(B, Lowers), cancel(Name, A, B, Row) ), New)
    ),
    exclude([row([], _, _)]>>true, New, Open),
    append(Far, Open, Rows).

limits_above(Name, row(Terms, _, _)) :- memberchk(Name-Weight, Terms), Weight > 0.

lossless(Us, Name, _) :- \+ whole_name(Us, Name), !.
lossless(Us, Name, row(Terms, _, _)) :-
    memberchk(Name-Weight, Terms), abs(Weight) =:= 1,
    forall(member(Other-_, Terms), whole_name(Us, Other)).

whole_name(Us, Name) :- get_dict(Name, Us, U), integral(U).

% Adds to the second row the multiple of the first that cancels Name.
cancel(Name, row(Terms1, Constant1, Op1), row(Terms2, Constant2, Op2), row(Terms, Constant, Op)) :-
    memberchk(Name-Weight1, Terms1), memberchk(Name-Weight2, Terms2),
    Factor is -Weight2 rdiv Weight1,
    maplist(scaled_term(Factor), Terms1, Scaled),
    append(Scaled, Terms2, Both), keysort(Both, Sorted), group_pairs_by_key(Sorted, Groups),
    findall(Other-Sum, ( member(Other-Weights, Groups), sum_list(Weights, Sum), Sum =\= 0 ), Terms),
    Constant is Constant2 + Factor*Constant1,
    ( Op1 == (<) -> Op = (<) ; Op = Op2 ).

% A row over whole unknowns gets coprime weights, and is drawn in to the nearest whole points.
whole_row(Us, row(Terms0, Constant0, Op0), row(Terms, Constant, Op)) :-
    forall(member(Name-_, Terms0), whole_name(Us, Name)), !,
    foldl(common_unit, Terms0, 0, Unit),
    maplist(scaled_term(1 rdiv Unit), Terms0, Terms),
    Units is Constant0 rdiv Unit,
    (   Op0 == (<) -> Constant is floor(Units) + 1, Op = (=<)
    ;   Constant is ceiling(Units), Op = Op0
    ).
whole_row(_, Row, Row).

common_unit(_-Weight, Unit0, Unit) :-
    rational(Weight, N, D), rational(Unit0, N0, D0),
    Unit is gcd(N, N0) rdiv lcm(D, D0).

% No row of the result follows from the others, and one that can only be tight is an equation.
% The rows go into a store of their own. Those on one unknown come last, so they are preferred.
irredundant(Rows0, Rows) :-
    names_in(Rows0, Names),
    findall(Name-u(Name, real, _, none, none, 0), member(Name, Names), Pairs),
    dict_pairs(Us, unknowns, Pairs),
    findall(Row,
            ( maplist(post_named(Us), Rows0), member(Loose, Rows0), tight(Us, Loose, Row) ),
            Tight),
    partition([row([_], _, _)]>>true, Tight, Bounds, Others),
    append(Others, Bounds, Ordered),
    needed(Us, Ordered, Rows).

tight(Us, row(Terms, Constant, Op0), row(Terms, Constant, Op)) :-
    ( follows(Us, row(Terms, Constant, =)) -> Op = (=) ; Op = Op0 ).

% Each half is tested with the other in the store.
needed(_, [], []) :- !.
needed(Us, [Row], Needed) :- !, ( follows(Us, Row) -> Needed = [] ; Needed = [Row] ).
needed(Us, Rows, Needed) :-
    length(Rows, Count), Half is Count // 2,
    length(Front0, Half), append(Front0, Back0, Rows),
    findall(F, ( maplist(post_named(Us), Back0), needed(Us, Front0, F) ), [Front]),
    findall(B, ( maplist(post_named(Us), Front), needed(Us, Back0, B) ), [Back]),
    append(Front, Back, Needed).

post_named(Us, row(Named, Constant, Op)) :-
    maplist(look_up(Us), Named, Terms),
    post(Terms, Constant, Op).

follows(Us, row(Named, Constant, Op)) :-
    maplist(look_up(Us), Named, Terms),
    truth(row(Terms, Constant, Op), Truth),
    (   Truth == open -> clpq_form(Terms, Constant, Op, Comparison), entailed(Comparison)
    ;   Truth == true
    ).
