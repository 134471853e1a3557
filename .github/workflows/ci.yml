---
name: CI
"on": [push, pull_request]

jobs:
  scenarios:
    runs-on: ubuntu-latest
    container:
      image: debian:bookworm
      options: --privileged  # The lab makes namespaces.
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        ansible: ["2.16", "2.22"]
        # Between them, these run PostgreSQL 15 to 18.
        target: [test, soak]
    steps:
      - run: apt-get update && apt-get install -y git make postgresql-common python3-venv
      - run: /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh -y
      - run: apt-get install -y postgresql-14 postgresql-15 postgresql-16 postgresql-17 postgresql-18
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: astral-sh/setup-uv@v5
      - run: uv venv --python ${{ matrix.ansible == '2.16' && '3.11' || '3.13' }} /opt/ansible
        env:
          UV_PYTHON_INSTALL_DIR: /opt/python
      - run: uv pip install --python /opt/ansible "ansible-core==${{ matrix.ansible }}.*" -r requirements.txt
      - run: make ${{ matrix.target }}
        env:
          PGHA_ANSIBLE_BIN: /opt/ansible/bin

  sanity:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        ansible: ["2.16", "2.22"]
    steps:
      - uses: actions/checkout@v4
        with:
          path: ansible_collections/pgha/shard
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.ansible == '2.16' && '3.11' || '3.13' }}
      - run: pip install "ansible-core==${{ matrix.ansible }}.*"
      - run: ansible-test sanity --docker default plugins meta
        working-directory: ansible_collections/pgha/shard
