"""Fails if the reference lacks a public name.

usage: public_names.py HEADERS REFERENCE < Clang's JSON dump of namespace ferry

A name must be declared in a `c++` block of the reference, and a member in the same block as its class.
"""
import json
import pathlib
import re
import sys


def namespaces(dump):
    """Clang prints one JSON object for each time that a header opens the namespace."""
    for text in re.findall(r"^\{$.*?^\}$", dump, re.DOTALL | re.MULTILINE):
        if (node := json.loads(text))["kind"] == "NamespaceDecl" and node["name"] == "ferry":
            yield node


def declarations(scope):
    """Yields the named public declarations of a namespace or a class."""
    is_public = scope.get("tagUsed") != "class"
    for node in scope.get("inner", []):
        if node["kind"] == "AccessSpecDecl":
            is_public = node["access"] == "public"
        elif node["kind"] == "FriendDecl":
            yield from declarations(node)
        elif is_public and "name" in node and not node.get("isImplicit") and not is_ignored(node):
            yield node


def is_ignored(node):
    """Inner namespaces are internal. The others are template parameters, deduction guides, or members of a member."""
    return (node["kind"] in ("NamespaceDecl", "UsingDecl") or node["kind"].endswith("ParmDecl")
            or node["name"].startswith("<") or (node["kind"] == "CXXRecordDecl" and "parentDeclContextId" in node))


def members(node):
    if node["kind"] == "ClassTemplateDecl":
        node = next(inner for inner in node["inner"] if inner["kind"] == "CXXRecordDecl")
    return declarations(node) if "tagUsed" in node else []


def declares(block, node):
    name = re.match(r"operator ?[^\w ]+|~?\w+", node["name"])[0]  # Leaves out template arguments.
    return re.search(rf"(?<![\w:]){re.escape(name)}(?!\w)", block)


headers, reference = pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2]).read_text()
blocks = [re.sub(r"//.*", "", block) for block in re.findall(r"```c\+\+\n(.*?)```", reference, re.DOTALL)]
names = [node for namespace in namespaces(sys.stdin.read()) for node in declarations(namespace)]
assert any(node["name"] == "offload" for node in names), "the dump was not understood"

missing = {header.name for header in headers.glob("*.hpp") if f"<ferry/{header.name}>" not in reference}
for node in names:
    own = [block for block in blocks if declares(block, node)]
    if not own:
        missing.add(node["name"])
    missing |= {f"{node['name']}::{member['name']}" for member in members(node)
                if not any(declares(block, member) for block in own)}
assert not missing, f"not in the reference: {sorted(missing)}"
