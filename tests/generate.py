"""Writes what follows from the tables of variables and playbooks. Run by `make generated`."""

import re
from pathlib import Path

import yaml
from ansible_collections.pgha.shard.plugins.plugin_utils import _variables as table

PROJECT = Path(__file__).resolve().parents[1]
_HEAD = "---\n# Written by make generated.\n"
_COMMON = table.Playbook("Internal. The tasks and templates that the other roles share")
_SECTIONS = {
    "For each member": table.MEMBER_VARIABLES,
    "The same for the whole shard": {**table.PASSWORDS, **table.SHARD_VARIABLES},
    "For each router": table.ROUTER_VARIABLES,
    "For each bastion": table.BASTION_VARIABLES,
    "For one run": table.RUN_VARIABLES,
}


def _description(variable):
    words = [variable.description]
    if variable.names == "member":
        words.append("At most one in each shard.")
    if variable.limits and variable.limits[1] < float("inf"):
        words.append("From {} to {}.".format(*variable.limits))
    return " ".join(words)


def _default(variable):
    if variable.required or variable.otherwise:
        return variable.otherwise or "required"
    if variable.default in (None, [], {}):
        return "none"
    return f"`{variable.default}`" if isinstance(variable.default, str) else str(variable.default).lower()


def _markdown(variables):
    per_run = variables is table.RUN_VARIABLES
    rows = [["variable", "default", *["for"] * per_run, ""]]
    for name, each in variables.items():
        choices = f" One of {', '.join(f'`{choice}`' for choice in each.choices)}." if each.choices else ""
        playbooks = ", ".join(each.playbooks.split()) or "all"
        rows.append([f"`pgha_{name}`", _default(each), *[playbooks] * per_run, _description(each) + choices])
    head, *lines = (f"| {' | '.join(row)} |\n" for row in rows)
    return head + "|---" * len(rows[0]) + "|\n" + "".join(lines)


def _variables_page():
    page = (PROJECT / "docs/variables.md").read_text()
    for heading, variables in _SECTIONS.items():
        before, rest = page.split(f"## {heading}\n")
        found = re.search(r"(?m)(^\|.*\n)+", rest)
        page = f"{before}## {heading}\n{rest[: found.start()]}{_markdown(variables)}{rest[found.end() :]}"
    return page


def _argument_specs(name, playbook):
    own = {key: each for key, each in table.RUN_VARIABLES.items() if name in (each.playbooks.split() or [name])}
    if name == "install":
        own = {"hosts": own["hosts"]}
    options = {}
    for key, variable in (table.BASTION_VARIABLES if name == "bastion" else own).items():
        text = re.sub(r"`(.*?)`", r"C(\1)", re.sub(r"\[(.*?)\]\(.*?\)", r"\1", _description(variable)))
        spec = {option: value for option, value in variable.spec.items() if value not in ([], {})}
        options[f"pgha_{key}"] = {"description": text, **spec}
    description = f"The playbook C(pgha.shard.{name}) runs it. C(docs/variables.md) has the inventory's variables."
    main = {"short_description": playbook.description, "description": description, "options": options}
    specs = {"argument_specs": {"main": main}}
    return _HEAD + yaml.dump(specs, Dumper=_Indented, sort_keys=False, width=110)


def _role_meta(playbook):
    about = {
        "author": "pgha.shard maintainers",
        "description": playbook.description,
        "license": "GPL-3.0-or-later",
        "min_ansible_version": "2.16",
    }
    return "---\n" + yaml.dump({"galaxy_info": about}, sort_keys=False, width=110).replace("'2.16'", '"2.16"')


def _role_readme(name, playbook):
    """Galaxy refuses a role that has none."""
    more = f"See [its options](../../docs/reference/{name}_role.rst)." if name in table.PLAYBOOKS else ""
    return f"# pgha.shard.{name}\n" + f"{playbook.description}. {more}".rstrip() + "\n"


class _Indented(yaml.SafeDumper):
    def increase_indent(self, flow=False, indentless=False):
        return super().increase_indent(flow, False)


def files():
    found = {PROJECT / "docs/variables.md": _variables_page()}
    for name, playbook in table.PLAYBOOKS.items():
        found[PROJECT / f"roles/{name}/meta/argument_specs.yml"] = _argument_specs(name, playbook)
    for name, playbook in {**table.PLAYBOOKS, "_common": _COMMON}.items():
        found[PROJECT / f"roles/{name}/meta/main.yml"] = _role_meta(playbook)
        found[PROJECT / f"roles/{name}/README.md"] = _role_readme(name, playbook)
    return found


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text)
