% ---- Answers each query, and prints it ----

:- initialization(main, main).
:- dynamic answered/1, seen/1.

main :-
    set_stream(user_output, encoding(utf8)),
    forall(query(P, Title, Seconds, Limit, Question), run(P, Title, Seconds, Limit, Question)).

run(P, Title, Seconds, Limit, Question) :-
    retractall(answered(_)),
    catch(call_with_time_limit(Seconds, list_answers(P, Limit, Question, Status)),
          Stop, stopped(Stop, Status)),
    format("query ~w: ~w~n", [Title, Status]),
    findall(Lines, answered(Lines), Answers),
    forall(nth1(Index, Answers, Lines),
           ( format("  answer ~d~n", [Index]),
             forall(member(Key-Text, Lines), format("    ~w: ~w~n", [Key, Text])) )),
    (   length(Answers, Count), Count == Limit, Limit > 1
    ->  format("  the limit is reached~n")
    ;   true
    ),
    flush_output.

stopped(time_limit_exceeded, timeout) :- !.
stopped(status(Status), Status) :- !, retractall(answered(_)).
stopped(Error, _) :- throw(Error).

list_answers(P, Limit, Question, Status) :-
    forall(limit(Limit, answer(Question, P, Lines)), assertz(answered(Lines))),
    status(Question, Status).

status(verify(_), violated) :- answered(_), !.
status(verify(Premises), holds) :- problem(Premises, [], Theory), solve(satisfiable(Theory, _)), !.
status(_, Status) :- ( answered(_) -> Status = solved ; Status = infeasible ).

%!  answer(+Question, +P, -Lines) is nondet: the lines of each answer are Key-Text.
answer(explain(Side, Kind, Units, Prediction), P, [features-Text|Lines]) :-
    must_force(P, Units),
    minimal_set(Side, Kind, P, Units, Set),
    findall(Id, ( unit_in(Units, Set, unit(_, _, Ids, _)), member(Id, Ids) ), Chosen),
    findall(Id, ( feature(P, Id, _, _, _), memberchk(Id, Chosen) ), InOrder),
    findall(Name-Value, ( member(unit(_, _, _, Pins), Units), member(Name = Value, Pins) ), Values),
    dict_pairs(Anchor, point, Values),
    values_text(P, Anchor, InOrder, Text),
    (   Side == contrast -> overturned(P, Units, Set, Point), point_lines(P, Point, Witness)
    ;   Witness = []
    ),
    append(Prediction, Witness, Lines).
answer(attribute(Units), P, [explanations-Count, shares-Text]) :-
    must_force(P, Units),
    findall(Set, minimal_set(reason, subset, P, Units, Set), Reasons),
    length(Reasons, Count),
    findall(Part,
            ( nth0(Index, Units, unit(Name, _, _, _)),
              aggregate_all(sum(getbit(Set, Index) rdiv Count), member(Set, Reasons), Share),
              relation_text(Name, =, Share, Part) ),
            Parts),
    joined(Parts, ", ", "none", Text).
answer(rule(Tree), P, [rule-Note|Lines]) :-
    problem(P, [], Theory),
    solve(satisfiable(cross([Theory, inst(P, Tree, Note)]), Point)),
    point_lines(P, Point, Lines).
answer(project(Ids), P, [region-Text]) :-
    retractall(seen(_)),
    problem(P, [], Theory),
    solve(project(Theory, shown(P, Ids), Region), _, Store),
    \+ ( seen(Earlier), ( Earlier == Region ; covers(Earlier, Store) ) ),
    assertz(seen(Region)),
    region_text(P, Ids, Region, Text).
answer(optimize(Scale, Pairs, features), P, Lines) :-
    unlike([], P, Pairs, Optimum),
    optimum_lines(P, Scale, Pairs, Optimum, Lines).
answer(optimize(Scale, Pairs, rule(Trees)), P, Lines) :-
    findall(inst(P, Tree, _), member(Tree, Trees), Paths),
    findall(Infimum-(Paths-Point), least(P, Paths, at(Infimum, Point)), Optima),
    keysort(Optima, Sorted),
    member(Infimum-(Paths-Point), Sorted),
    fewest_changes(P, Paths, Pairs, at(Infimum, Point), Optimum),
    optimum_lines(P, Scale, Pairs, Optimum, Shown),
    findall(rule-Note, member(inst(_, _, Note), Paths), Rules),
    append(Shown, Rules, Lines).
answer(verify(_), P, Lines) :-
    problem(P, [], Theory),
    solve(satisfiable(Theory, Point)),
    point_lines(P, Point, Lines).

must_force(P, Units) :-
    (   enough(contrast, P, Units, 0) -> throw(status("invalid (the fixed values force nothing)"))
    ;   true
    ).

least(P, Theories, Optimum) :-
    problem(P, [], Theory),
    objective(P, Sum),
    solve(minimize(cross([Theory|Theories]), Sum, Optimum0)),
    ( Optimum0 == unbounded -> throw(status(unbounded)) ; Optimum = Optimum0 ).

% Each later optimum leaves alone some feature that each earlier one changes. Pairs holds
% pair(From, To, Same) for each feature, where Same is the condition that it does not change.
unlike(Earlier, P, Pairs, Optimum) :-
    once(least(P, Earlier, First)),
    fewest_changes(P, Earlier, Pairs, First, Best),
    (   Optimum = Best
    ;   Best = at(_, Point),
        include(changed(P, Point), Pairs, Changes),
        maplist(arg(3), Changes, Undone),
        unlike([given([any(Undone)])|Earlier], P, Pairs, Optimum)
    ).

changed(P, Point, pair(From, To, _)) :-
    value_text(P, Point, From, Old), value_text(P, Point, To, New), Old \== New.

% Undoes each change that can be undone at no cost.
fewest_changes(P, Theories, Pairs, at(Infimum, Point0), at(Infimum, Point)) :-
    foldl(undo(P, Theories, Pairs), Pairs, Point0, Point).

undo(P, Theories, Pairs, Pair, Point0, Point) :-
    (   changed(P, Point0, Pair),
        exclude(changed(P, Point0), Pairs, Unchanged),
        maplist(arg(3), [Pair|Unchanged], Same),
        objective(P, Sum),
        sum_at(Point0, Sum, Value),
        problem(P, [Sum =< Value|Same], Theory),
        solve(satisfiable(cross([Theory|Theories]), Point))
    ->  true
    ;   Point = Point0
    ).

% Scale is scale(Sign, Link): what is shown is Sign * objective, or else its sigmoid.
optimum_lines(P, scale(Sign, Link), Pairs, at(Infimum, Point), Lines) :-
    Lines = [optimum-Text, changes-Changes|Instances],
    Value is Sign*Infimum,
    ( Link == sigmoid -> Digits is (1 + tanh(Value/2))/2 ; number_text(Value, Digits) ),
    objective(P, Sum),
    ( sum_at(Point, Sum, Infimum) -> Text = Digits ; text("~w (not attained)", [Digits], Text) ),
    findall(Change,
            ( member(Pair, Pairs), changed(P, Point, Pair), Pair = pair(From, To, _),
              full_name(P, To, Name),
              value_text(P, Point, From, Old), value_text(P, Point, To, New),
              text("~w ~w -> ~w", [Name, Old, New], Change) ),
            Parts),
    joined(Parts, ", ", "none", Changes),
    point_lines(P, Point, Instances).
