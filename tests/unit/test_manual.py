"""The manual keeps up with the code."""

import ast
import re

from ansible_collections.pgha.shard.plugins.module_utils._decisions.verdict import Verdict
from ansible_collections.pgha.shard.plugins.plugin_utils._variables import KNOWN, PLAYBOOKS

import generate

DOCS = generate.PROJECT / "docs"
MESSAGES = (DOCS / "messages.md").read_text()


def test_what_is_generated_is_current():
    stale = [path for path, text in generate.files().items() if path.read_text() != text]
    assert not stale, "run make generated"


def test_the_reference_has_the_five_modules_and_the_playbooks_roles():
    modules = ("wal_receiver_info", "primary_conninfo", "replication_slots", "logical_slot_sync", "promote")
    expected = {"index", *(f"{name}_module" for name in modules), *(f"{name}_role" for name in PLAYBOOKS)}
    assert {path.stem for path in (DOCS / "reference").iterdir()} == expected


def test_every_variable_is_listed():
    page = (DOCS / "variables.md").read_text()
    assert {name for name in KNOWN if f"`{name}`" not in page} == set()


def test_the_manual_has_every_verdict_that_a_report_can_have():
    assert {verdict for verdict in Verdict if f"`{verdict.value}`" not in MESSAGES} == set()


def test_the_manual_quotes_only_what_the_code_says():
    trees = (ast.parse(path.read_text()) for path in generate.PROJECT.glob("plugins/**/*.py"))
    said = "\n".join(str(node.value) for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant))
    quotes = re.findall(r"(?m)^\| ([^*|]+) \|", MESSAGES.partition("| it says |")[2])
    phrases = {phrase.strip() for quote in quotes for phrase in re.split(r";|\.\.\.|MEMBER", quote)}
    assert len(phrases) > 40 and {phrase for phrase in phrases if phrase not in said} == set()


def test_the_readme_shows_the_tutorial_s_output():
    shown = re.findall(r"(?s)```text\n(.*?)```", (generate.PROJECT / "README.md").read_text())
    assert len(shown) == 2 and all(text in (DOCS / "tutorial.md").read_text() for text in shown)


def test_every_link_leads_somewhere():
    for page in (generate.PROJECT / "README.md", *DOCS.glob("*.md"), *generate.PROJECT.glob("roles/*/README.md")):
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            headings = re.findall(r"(?m)^#+ (.*)", (page.parent / path if path else page).read_text())
            anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
            assert not anchor or anchor in anchors, f"{page.name}: {path}#{anchor}"
