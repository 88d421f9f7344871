"""links_test.py: every link between the project's pages leads to a file, and to a heading that the file has."""

import re
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)$", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [target for target in targets if "://" not in target]


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


def main():
    found = [(page, link) for page in [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")] for link in links(page)]
    broken = [f"{page.relative_to(CHECKOUT)}: {link}" for page, link in found if not leads_somewhere(page, link)]
    if broken or not found:
        sys.exit("\n".join(["These links lead nowhere:", *broken]))


if __name__ == "__main__":
    main()
