"""Whether each real office file gives up its phrase, or is named with the right reason.

python -m benchmarks.documents.office
"""

import asyncio

from benchmarks.datasets import MEMBER, data, rows
from benchmarks.documents.folders import expert_on, print_table


async def outcome(expert, file):
    problem = next((each for each in expert.refreshed.problems if each.startswith(f"{file['file']}:")), "")
    hits = [it for _, it in await expert.rank(file["phrase"], MEMBER, 10) if it.source == file["file"]]
    if any(file["phrase"] in " ".join(f"{it.title} {it.text}".split()) for it in hits):
        return True, "found"
    reason = "locked with a password" if "password" in file else "OCR" if "needs_ocr" in file else None
    return bool(reason) and reason in problem, problem or "not found"


async def main():
    async with expert_on(data("office"), "office", exclude=["index.jsonl"]) as expert:
        lines = [[file["file"], *await outcome(expert, file)] for file in rows("office/index.jsonl")]
    print_table(["File", "Right", "Outcome"], lines)
    print(f"{sum(right for _, right, _ in lines)} of {len(lines)}")


if __name__ == "__main__":
    asyncio.run(main())
