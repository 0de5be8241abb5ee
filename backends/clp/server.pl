% ---- Serves `xpl run`: a goal on standard input gets lines of output, and then `done` ----

% This thread only reads, so the process ends with its input even in the middle of a search.
serve :-
    thread_create(work, Worker, [detached(true)]),
    repeat,
    read_term(Request, []),
    ( Request == end_of_file -> halt ; thread_send_message(Worker, Request), fail ).

work :-
    repeat,
    thread_get_message(Request),
    catch(ignore(Request), error(Fault, _), reply([fault, Fault])),
    reply([done]),
    fail.

reply(Words) :- maplist(write_word, Words), nl, flush_output.

% Python limits the length of a decimal number, and a vertex can be longer.
write_word(Word) :-
    (   rational(Word, Numerator, Denominator)
    ->  format("~16r/~16r ", [Numerator, Denominator])
    ;   format("~q ", [Word])
    ).

update(Closed, Facts) :- maplist(forget, Closed), maplist(assertz, Facts).

forget(P) :-
    maplist(retractall, [ unknown(P, _, _, _, _), constraint(P, _), switch(P, _, _),
                          path(P, _, _, _, _), objective(P, _) ]).

check(P, Pins) :-
    problem(P, Pins, Theory),
    solve(satisfiable(Theory, Point)),
    report(at(0, Point)).

minimum(P) :-
    problem(P, [], Theory),
    objective(P, Sum),
    solve(Theory, _, Store),
    optimum(Sum, Store, report, _).

report(floor(Bound)) :- reply([floor, Bound]).
report(unbounded) :- reply([unbounded]).
report(at(Infimum, Point)) :-
    findall(Word, ( get_dict(Name, Point, Value), member(Word, [Name, Value]) ), Values),
    reply([point, Infimum|Values]).
