#!/usr/bin/python
# Copyright: pgha.shard maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: shard_report
short_description: Print the verdicts, and say which are bad
version_added: 0.1.0
description:
  - Prints each shard's verdict, members and problems, and writes the report file.
  - It also sets the report as the run's statistic C(pgha), which AWX keeps as the job's artifacts.
options:
  require:
    description: What every shard must be.
    type: str
    choices:
      healthy: Nothing is wrong with it, and it could fail over now.
      managed: This run reaches its primary, and the primary commits.
      serving: Its primary is known to serve, if only from its replicas' word.
      done: The run was not refused, whatever state the shard is in.
    required: true
  report_file:
    description: A file on the controller for the report, as JSON.
    type: path
  metrics_file:
    description: A file on the controller for Prometheus's textfile collector.
    type: path
extends_documentation_fragment:
  - pgha.shard.common
  - pgha.shard.common.shards
author:
  - pgha.shard maintainers (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Report
  pgha.shard.shard_report:
    shards: "{{ previous.shards }}"
    require: serving
  run_once: true
"""

RETURN = r"""
failing:
  description: The shards that fall short, each with its verdict.
  returned: success
  type: list
  elements: str
"""
