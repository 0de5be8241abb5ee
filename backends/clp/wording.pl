% ---- Points and regions in the spec's own names ----

% Exact: a decimal if it has one of fair length, else a fraction.
number_text(Number, Text) :-
    (   between(0, 30, Digits), Scaled is Number*10^Digits, integer(Scaled)
    ->  format(string(Text), "~*f", [Digits, Number])
    ;   rational(Number, Numerator, Denominator),
        format(string(Text), "~d/~d", [Numerator, Denominator])
    ).

text(Format, Arguments, Text) :- format(string(Text), Format, Arguments).

joined(Texts, Separator, IfNone, Text) :-
    ( Texts == [] -> Text = IfNone ; atomic_list_concat(Texts, Separator, Text) ).

full_name(P, Id, Text) :- feature(P, Id, Instance, Name, _), text("~w.~w", [Instance, Name], Text).

sum_at(Point, Sum, Value) :-
    linear(Sum, Terms, Constant),
    aggregate_all(sum(Weight*X), ( member(Name-Weight, Terms), get_dict(Name, Point, X) ), Total),
    Value is Total + Constant.

value_text(P, Point, Id, Text) :-
    feature(P, Id, _, _, Value),
    (   Value = category(Labels) -> once(( member(Text-Bit, Labels), sum_at(Point, Bit, 1) ))
    ;   Value = number(_, Bit, _), sum_at(Point, Bit, 1) -> Text = missing
    ;   Value = number(Sum, _, _), sum_at(Point, Sum, Number), number_text(Number, Text)
    ).

values_text(P, Point, Ids, Text) :-
    findall(Part,
            ( member(Id, Ids), feature(P, Id, _, Name, _), value_text(P, Point, Id, Value),
              text("~w = ~w", [Name, Value], Part) ),
            Parts),
    joined(Parts, ", ", "none", Text).

point_lines(P, Point, Lines) :-
    findall(Instance-Id, feature(P, Id, Instance, _, _), Pairs),
    group_pairs_by_key(Pairs, Instances),
    findall(Key-Text,
            ( member(Instance-Ids, Instances), text("instance ~w", [Instance], Key),
              values_text(P, Point, Ids, Text) ),
            Lines).

% What the region says beyond the declared domains.
region_text(P, Ids, Region, Text) :-
    findall(Part,
            (   append(Earlier, [Id|_], Ids), feature_condition(P, Earlier, Id, Region, Part)
            ;   member(Row, Region), Row = row([_, _|_], _, _), row_text(P, Ids, Row, Part)
            ),
            Parts),
    joined(Parts, " and ", "always", Text).

feature_condition(P, Earlier, Id, Region, Text) :-
    feature(P, Id, _, _, Value),
    full_name(P, Id, Name),
    (   member(Twin, Earlier), feature(P, Twin, _, _, Value), has_unknown(Value)
    ->  full_name(P, Twin, Other), text("~w = ~w", [Name, Other], Text)
    ;   value_condition(Value, Name, Region, Text)
    ).

has_unknown(Value) :- ( value_bit(Value, _) ; Value = number(Sum, _, _), \+ number(Sum) ), !.

value_condition(category(Labels), Name, Region, Text) :-
    findall(Label, ( member(Label-Bit, Labels), may_be(Region, Bit, 1) ), Left),
    \+ same_length(Left, Labels),
    (   Left == [missing] -> text("missing(~w)", [Name], Text)
    ;   ( selectchk(missing, Left, Present) -> Missing = true ; Present = Left, Missing = false ),
        atomic_list_concat(Present, ", ", List),
        ( Present = [_] -> Format = "~w = ~w" ; Format = "~w in {~w}" ),
        text(Format, [Name, List], Said),
        or_missing(Missing, Name, Said, Text)
    ).
value_condition(number(Sum, Bit, declared(Low, High, Optional)), Name, Region, Text) :-
    (   \+ may_be(Region, Bit, 0)
    ->  text("missing(~w)", [Name], Text)
    ;   ( may_be(Region, Bit, 1) -> Missing = true ; Missing = false ),
        (   Optional-Missing == true-false,
            text("not missing(~w)", [Name], Text)
        ;   member(Op, [=, >=, >, =<, <]),
            number_bound(Sum, Region, Op, Bound),
            \+ memberchk(Op-Bound, [(>=)-Low, (=<)-High]),
            relation_text(Name, Op, Bound, Said),
            or_missing(Missing, Name, Said, Text)
        )
    ).

may_be(Region, Bit, Value) :-
    (   number(Bit) -> Bit =:= Value
    ;   forall(member(row([Bit-1], Constant, =), Region), Value =:= -Constant)
    ).

or_missing(false, _, Text, Text).
or_missing(true, Name, Said, Text) :- text("(~w or missing(~w))", [Said, Name], Text).

number_bound(Sum, _, =, Sum) :- number(Sum).
number_bound(Sum, Region, Op, Bound) :-
    linear(Sum, [Name-Step], Origin),
    member(row([Name-Weight], Constant, Op0), Region),
    turned(Weight, Op0, Op),
    Bound is Origin - Step*Constant rdiv Weight.

turned(Weight, Op0, Op) :-
    ( Weight > 0 -> Op = Op0 ; memberchk(Op0-Op, [(<)-(>), (=<)-(>=), (=)-(=)]) ).

relation_text(Left, Op, Number, Text) :-
    ( Op == (=<) -> Sign = (<=) ; Sign = Op ),
    number_text(Number, Right),
    text("~w ~w ~w", [Left, Sign, Right], Text).

% An unknown that counts steps gives way to its feature, and the first weight becomes 1.
row_text(P, Ids, row(Terms, Constant0, Op0), Text) :-
    foldl(in_units(P, Ids), Terms, [First-Lead|Others], Constant0, Constant),
    foldl(addend_text(Lead), Others, First, Left),
    turned(Lead, Op0, Op),
    Bound is -Constant rdiv Lead,
    relation_text(Left, Op, Bound, Text).

in_units(P, Ids, Unknown-Weight0, Name-Weight, Constant0, Constant) :-
    once(( member(Id, Ids), feature(P, Id, _, _, number(Sum, _, _)),
           linear(Sum, [Unknown-Step], Origin) )),
    full_name(P, Id, Name),
    Weight is Weight0 rdiv Step,
    Constant is Constant0 - Weight*Origin.

addend_text(Lead, Name-Weight, Before, Text) :-
    Size is abs(Weight rdiv Lead),
    ( Weight*Lead > 0 -> Sign = (+) ; Sign = (-) ),
    (   Size =:= 1 -> text("~w ~w ~w", [Before, Sign, Name], Text)
    ;   number_text(Size, Digits), text("~w ~w ~w * ~w", [Before, Sign, Digits, Name], Text)
    ).
