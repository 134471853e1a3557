#!/usr/bin/python
# Copyright: pgha.shard maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: shard_healing
short_description: Bring members back, as far as that was allowed in advance
version_added: 0.5.0
description:
  - Internal to the collection's roles; it may change in any release. The hosts' part comes between its states.
options:
  state:
    description: How far to take it.
    type: str
    choices:
      surveyed: The hosts of the members that are not well are due to be examined.
      starting: Those that have crashed are due to start, and those in teardown to be fenced.
      reviving: A primary that has crashed, and that no failover would replace, is due to start.
      rewinding: Those that a rewind can bring back are out of the rule, and due for one.
      triaged: Those that need a clone are known.
      cloning: As many of those as may be cloned at once are out of the rule, and due for it.
      admitted: Those that are back count again.
    required: true
extends_documentation_fragment:
  - pgha.shard.common
  - pgha.shard.common.sql
author:
  - pgha.shard maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Look for members that are not well
  pgha.shard.shard_healing:
    state: surveyed
"""

from ..module_utils._shard_module import ShardModule
from ..module_utils._steps.repair import heal

MODULE = ShardModule(
    {
        "surveyed": heal.survey,
        "starting": heal.start_standbys,
        "reviving": heal.start_primary,
        "rewinding": heal.rewind,
        "triaged": heal.choose_clones,
        "cloning": heal.clone,
        "admitted": heal.finish,
    },
    beforehand={"cloning": heal.ration},
)


def main() -> None:
    MODULE.main()


if __name__ == "__main__":
    main()
