#!/usr/bin/python
# Copyright: pgha.shard maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: host_packages
short_description: Install what a member or a router needs
version_added: 0.5.0
description:
  - Internal to the collection's roles; it may change in any release. It creates no cluster, starts no service, and
    upgrades no server.
options:
  name:
    description: The host's name in the inventory.
    type: str
    required: true
extends_documentation_fragment:
  - pgha.shard.common
author:
  - pgha.shard maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Install what a member or a router needs
  pgha.shard.host_packages:
    name: db2
"""

RETURN = r"""
packages:
  description: Those that were missing.
  type: list
  elements: str
  returned: success
"""
