"""Documentation that modules share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Can run in check mode, and then changes nothing.
    support: full
"""

    SHARDS = r"""
options:
  shards:
    description:
      - The shards, and how far this run has come with each.
      - Pass on what M(pgha.shard.scope), or the step before this one, returned.
    type: list
    elements: dict
    required: true
"""

    SQL = r"""
options:
  login_passwords:
    description:
      - The password of the role C(pgha_admin), by shard name.
      - The default for each shard is C(pgha_admin_password) from the inventory.
    type: dict
requirements:
  - psycopg2, where the module runs
notes:
  - Run it once for the play. It works on all shards and members at the same time, over SQL alone.
  - A shard that is refused drops out of the later steps, and the task does not fail.
    M(pgha.shard.shard_report) names it.
"""

    HOST = r"""
options:
  name:
    description: The member's name in the inventory.
    type: str
    required: true
  address:
    description: Where peers and controllers reach it. The default is its name.
    type: str
  port:
    description: Its port.
    type: int
    default: 5432
  data_dir:
    description: Its data directory. The default is that of the Debian or RHEL cluster with this port.
    type: path
  bin_dir:
    description: The directory that has C(pg_ctl). The default is Debian's or RHEL's.
    type: path
  config_dir:
    description: The directory that has C(postgresql.conf). The default is Debian's, or the data directory.
    type: path
  state_dir:
    description: Where its password file and lock are. The default is the data directory's path plus C(.pgha).
    type: path
  os_user:
    description: Who runs the server. The default is the data directory's owner, or C(postgres).
    type: str
  service:
    description: Its systemd unit, by default Debian's or RHEL's. With none, or if empty, C(pg_ctl) is used.
    type: str
requirements:
  - Python 3.9 and psycopg2 on the host
notes:
  - It must run as root, or as the user who runs the server.
  - An option that is left out takes the value of the member's inventory variable with the prefix C(pgha_).
"""

    REPLICATION = r"""
options:
  replication_password:
    description: The password of the role C(pgha_replicator).
    type: str
  replication_tls:
    description: libpq's TLS options, such as C(sslmode), for the member's connections to its peers.
    type: dict
    default: {}
"""

    SETTINGS = r"""
options:
  settings:
    description: Further server settings, by name.
    type: dict
    default: {}
"""

    SYSTEM_ID = r"""
options:
  system_id:
    description: The shard's system identifier. A data directory that has another is never touched.
    type: str
    required: true
"""

    SLOTS = r"""
options:
  exclude_slots:
    description: Shell patterns of logical slots that the member gets no copy of.
    type: list
    elements: str
    default: []
"""

    PRIMARY = r"""
options:
  primary:
    description: The shard's primary.
    type: dict
    required: true
    suboptions:
      address:
        description: Its address.
        type: str
        required: true
      port:
        description: Its port.
        type: int
        default: 5432
"""

    PEERS = r"""
options:
  peers:
    description: The members that must be up.
    type: list
    elements: dict
    required: true
    suboptions:
      address:
        description: Its address.
        type: str
        required: true
      port:
        description: Its port.
        type: int
        default: 5432
"""

    TIMEOUT = r"""
options:
  timeout_seconds:
    description: After this long, no further pass is started.
    type: float
    default: 120
"""

    METHOD = r"""
options:
  method:
    description: How the members come back.
    type: str
    choices: [rewind, clone]
    required: true
"""

    SWITCHOVER = r"""
options:
  seconds:
    description: The deadline of each stage.
    type: float
    default: 20
"""
