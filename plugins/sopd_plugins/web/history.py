"""The routes that read the history."""

import json
import math
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import batched, chain
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import StreamingResponse

import sopd
from sopd_plugins.people.directory import Directory
from sopd_plugins.web import models
from sopd_plugins.web.replies import RefusedError, gives, reply
from sopd_plugins.web.timeline import placed

Filter = Annotated[models.TurnFilter, Query()]

_COLUMNS = "began", "seconds", "stream", "start", "end", "voice", "speaker", "labels", "meta"
_ROWS_AT_ONCE = 500


def router(daemon: sopd.Daemon) -> APIRouter:
    routes = APIRouter(tags=["history"], dependencies=[Depends(_refuse_repeated_filters)])
    directory = Directory.of(daemon)

    def matching(given: models.TurnFilter, page: int = 2000) -> Iterator[sopd.Event]:
        if not daemon.turns:
            raise _no_history()
        until = math.inf if given.until is None else given.until
        query = sopd.Query(given.stream, (), given.since or 0, until, speaker=given.speaker)
        return daemon.turns.newest_first(query, page)

    @routes.get("/turns", response_model=models.TurnPage)
    def turns(given: Annotated[models.PagedTurnFilter, Query()]) -> Response:
        """Return a page of stored turns, whether or not their streams are still open."""
        page, next_, find = list[sopd.Event](), None, directory.turn_finder()
        for turn in placed(matching(given, given.limit + 2)):
            # Turns with one `time` stay on one page, as `until` could not part them.
            if len(page) >= given.limit and turn["time"] < page[-1]["time"]:
                next_ = page[-1]["time"]
                break
            heard = find(turn["stream"], turn["start"], turn["time"])
            page.append(turn | {"clip": bool(heard and heard.clip)})
        return reply({"turns": page, "next": next_})

    @routes.get("/talk", response_model=models.Talk)
    def talk(given: Filter) -> Response:
        """Sum all the stored turns that match, by name or else by stream and voice."""
        streams = set()

        def noted() -> Iterator[sopd.Event]:
            for turn in matching(given):
                streams.add(turn["stream"])
                yield turn

        return reply({"talk": sopd.talk_time(noted()), "streams": sorted(streams)})

    @routes.get("/turns.csv", **gives("text/csv"))
    def export(given: Filter) -> Response:
        """Return all the stored turns that match as CSV, newest first."""
        blocks = _blocks(placed(matching(given)))
        first = next(blocks, "")  # A history that cannot be read fails before the reply starts.
        # Without a byte-order mark, Excel does not read names as UTF-8.
        heading = f"\N{BYTE ORDER MARK}{sopd.csv_line(_COLUMNS)}\r\n"
        download = {"Content-Disposition": 'attachment; filename="turns.csv"'}
        return StreamingResponse(chain([heading, first], blocks), 200, download, "text/csv")

    @routes.get("/history", response_model=list[models.Event])
    def history(
        stream: str | None = None, types: Annotated[list[str] | None, Query(alias="type")] = None
    ) -> Response:
        """Return the latest 100 stored events that match, oldest first."""
        if not daemon.history:
            raise _no_history()
        return reply(daemon.history(sopd.Query(stream, types or ())))

    return routes


async def _refuse_repeated_filters(request: Request) -> None:
    """Otherwise all but the last value would be ignored."""
    for name in models.TurnFilter.model_fields:
        if len(request.query_params.getlist(name)) > 1:
            raise sopd.SopdError(f"give one `{name}` in each request")


def _no_history() -> RefusedError:
    return RefusedError("no_history", "add `history` to the sinks to keep one")


def _blocks(turns: Iterator[sopd.Event]) -> Iterator[str]:
    for some in batched(turns, _ROWS_AT_ONCE, strict=False):
        yield "".join(f"{sopd.csv_line(_row(turn))}\r\n" for turn in some)


def _row(turn: sopd.Event) -> list[object]:
    began = datetime.fromtimestamp(turn["began"], UTC).astimezone().isoformat(" ", "milliseconds")
    labels = dict(turn["labels"])
    who = turn["voice"], labels.pop("speaker", ""), sopd.labels_text(labels) if labels else ""
    start, end = round(turn["start"], 3), round(turn["end"], 3)
    meta = json.dumps(turn["meta"], ensure_ascii=False) if turn.get("meta") else ""
    return [began, round(end - start, 3), turn["stream"], start, end, *who, meta]
