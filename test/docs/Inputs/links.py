"""Fails if a relative link in the Markdown pages under ROOT is broken.

usage: links.py ROOT
"""
import pathlib
import re
import sys


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """GitHub makes an anchor from a heading by dropping its punctuation, and joining its words with hyphens."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


root = pathlib.Path(sys.argv[1])
links = [(page, link) for page in [*root.glob("*.md"), *root.glob("docs/*.md")]
         for link in re.findall(r"\]\(([^):]+)\)", re.sub(r"`[^`]*`", "", prose(page)))]
assert links, "no link was found"

broken = []
for page, link in links:
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    if not target.exists() or (anchor and anchor not in anchors(target)):
        broken.append(f"{page.name}: {link}")
assert not broken, f"broken links: {broken}"
