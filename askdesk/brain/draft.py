"""The answer as it is written: guarded text, its citations and tables, and what it took."""

import re
import time
from collections.abc import Iterator, Sequence

from askdesk.brain.guard import Guard, looks_like_a_link
from askdesk.brain.links import Links
from askdesk.brain.notes import Asked, Notes
from askdesk.events import MODEL_CALL, Citation, Done, Question, Step, Table, Text, since
from askdesk.expert import Notice, Reply

_MOST_CITATIONS = 20  # Teams refuses a message with more.
_MOST_SUGGESTIONS = 3


class Draft:
    def __init__(self, notes: Notes) -> None:
        self.notes = notes
        self.links = Links()
        self.text = ""
        self.tables: tuple[Table, ...] = ()
        self.found_tables: tuple[Table, ...] = ()
        """All that the turn's tools gave, where `tables` holds those to show."""
        self.question: Question | None = None
        self.suggestions: tuple[str, ...] = ()
        self.experts: list[str] = []
        self.unanswered = False
        self.fit_for_history = True
        self.resumed = ""
        """What the expert that had paused the turn made of the asker's reply."""
        self._guard = Guard(self.links, self._cite)
        self._shown: dict[int, int] = {}
        """From a passage's number in the notes to its number in the answer, which counts in order of appearance."""
        self._model_calls: list[Step] = []
        self._notices: dict[str, str] = {}
        self._started = time.monotonic()

    @property
    def answer(self) -> str:
        """The text without its notices, which a model would take for its own words and imitate."""
        text = self.text
        for notice in self._notices.values():
            text = text.replace(notice, "", 1)
        return text.strip()

    def write(self, markdown: str) -> Iterator[Text]:
        yield from self._add(self._guard.feed(markdown))

    def end_paragraph(self) -> Iterator[Text]:
        yield from self._add(self._guard.flush())
        self.unanswered = self.unanswered or "unanswered" in self._guard.asides

    def say(self, markdown: str) -> Iterator[Text]:
        """Add a paragraph of our own."""
        yield from self._add(self._guard.flush() + self._guard.feed(markdown) + self._guard.flush())

    def notify(self, notice: Notice) -> Iterator[Text]:
        if notice.text not in self._notices:
            yield from self.end_paragraph()
            before = len(self.text)
            yield from (Text(each.text, notice=True) for each in self.say(notice.text))
            self._notices[notice.text] = self.text[before:]

    def withdraw(self) -> Iterator[Text]:
        """Take back all but the notices."""
        notices, self._notices, shown, self.text = list(self._notices), {}, self.text, ""
        self._guard, self._shown = Guard(self.links, self._cite), {}
        for notice in notices:
            list(self.notify(Notice(notice)))
        if self.text != shown:
            yield Text(self.text, anew=True)

    def reply(self, expert: str, reply: Reply) -> Iterator[Text]:
        self.experts.append(expert)
        self.tables += reply.tables
        self.links.allow_from(reply.passages)
        self.links.tolerate(str([table.rows for table in reply.tables]))
        self.suggestions = reply.suggestions or self.suggestions
        yield from self.say(self.notes.adopt(reply.text, reply.passages))

    def ask(self, expert: str, asked: Asked) -> list[Text]:
        """End on a question, after what its expert had to say first. `expert` is the one that gets the reply."""
        said = list(self.reply(asked.expert, asked.said)) if asked.said else []
        question = list(self.say(asked.question))
        self.question = Question(expert, "".join(each.text for each in question).strip(), asked.choices)
        return said + question

    def count(self, event: object) -> None:
        if isinstance(event, Step) and event.action == MODEL_CALL:
            self._model_calls.append(event)

    def done(self) -> Done:
        citations = tuple(Citation(shown, self.notes.passages[number - 1]) for number, shown in self._shown.items())
        return Done(
            text=self.text,
            citations=citations,
            tables=self.tables,
            question=self.question,
            suggestions=() if self.question else (self.suggestions or self._follow_ups())[:_MOST_SUGGESTIONS],
            experts=tuple(dict.fromkeys([*self.experts, *(each.passage.expert for each in citations)])),
            model_calls=len(self._model_calls),
            input_tokens=sum(step.input_tokens for step in self._model_calls),
            output_tokens=sum(step.output_tokens for step in self._model_calls),
            elapsed_ms=since(self._started),
            unanswered=self.unanswered,
        )

    def _add(self, text: str) -> Iterator[Text]:
        if text:
            self.text += text
            yield Text(text)

    def _cite(self, written: Sequence[int]) -> list[int] | None:
        passages = self.notes.passages
        if self._is_no_citation(written):
            return None
        for number in written:
            if 1 <= number <= len(passages) and len(self._shown) < _MOST_CITATIONS:
                self._shown.setdefault(number, len(self._shown) + 1)
        return [self._shown[number] for number in dict.fromkeys(written) if number in self._shown]

    def _is_no_citation(self, written: Sequence[int]) -> bool:
        """An index, a range or an error code must not be dropped as an invented citation is."""
        last, count = max(written), len(self.notes.passages)
        if 0 in written or last >= 100 or (len(written) > 1 and min(written) > count):
            return True
        return last > count and self.links.mentions(f"{last}" if last > count + 5 else f"[{last}]")

    def _follow_ups(self) -> tuple[str, ...]:
        # A click sends it as the asker's own words, so it must be a plain question: no command, no link.
        offered = [aside.removeprefix("next:") for aside in self._guard.asides if aside.startswith("next:")]
        questions = dict.fromkeys(each.strip() for each in re.split(r"[|\n]", "|".join(offered)))
        return tuple(
            q for q in questions if q.endswith(("?", "？", "؟")) and len(q) <= 100 and not looks_like_a_link(q)
        )
