"""Whether an answer is right."""

import re
import sqlite3
from collections import Counter
from contextlib import closing, suppress
from itertools import permutations

from experts.sql.words import fold


def run(database, sql, *, keep_distinct):
    if not keep_distinct:
        sql = re.sub(r"""(?i)('[^']*'|"[^"]*")|\bdistinct\b""", r"\1", sql)
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
        return connection.execute(sql).fetchall()


def comparable(value):
    with suppress(TypeError, ValueError):
        return round(float(str(value).replace(",", "")), 4)
    return fold(str(value))


def same_result(database, gold_sql, sql, *, keep_distinct=False, extra_columns=False):
    """Spider's execution accuracy, as its own evaluator (taoyds/test-suite-sql-eval) has it by default.

    DISTINCT is taken out of both queries. Values must be equal, with the columns in any order, and the rows too unless
    the gold query orders them.
    """
    gold = run(database, gold_sql, keep_distinct=keep_distinct)
    try:
        found = run(database, sql, keep_distinct=keep_distinct)
    except sqlite3.Error:
        return False
    if not gold or not found:
        return gold == found
    if len(found[0]) != len(gold[0]) and not extra_columns:
        return False
    arrange = list if "order by" in gold_sql.lower() else Counter
    return any(
        arrange(tuple(row[place] for place in places) for row in found) == arrange(gold)
        for places in permutations(range(len(found[0])), len(gold[0]))
    )


def gives_answers(answer, expected, question):
    """A column of the result is just the expected values, or the first sentence states them all.

    A value that the question itself holds ("A or B?") must come from the result, or be the first that the sentence has.
    """
    wanted = {comparable(each) for each in expected}
    columns = zip(*answer["rows"], strict=True)
    in_result = any({comparable(each) for each in column} == wanted for column in columns)
    if in_result and (len(answer["rows"]) > 1 or len(answer["rows"][0]) == 1 or answer["text"].endswith(":")):
        return True
    sentence = re.split(r"(?<=[a-z)*]{2}[.!:])\s|\n\n", answer["text"])[0]
    numbers = {comparable(each) for each in re.findall(r"-?\d[\d,]*(?:\.\d+)?", sentence)}
    stated = all(
        each in numbers if isinstance(each, float) else f" {each} " in f" {fold(sentence)} " for each in wanted
    )
    offered = any(f" {fold(each)} " in f" {fold(question)} " for each in expected)
    return stated and (in_result or not offered or fold(sentence).removeprefix("the ").startswith(fold(expected[0])))
