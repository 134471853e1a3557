---
# For ansible-builder. First, in the collection's checkout: ansible-galaxy collection build --output-path examples/awx
version: 3
images:
  base_image:
    name: YOUR-BASE-IMAGE  # Any with dnf and Python 3.11 or later.
dependencies:
  ansible_core:
    package_pip: ansible-core>=2.16
  ansible_runner:
    package_pip: ansible-runner
  system: [openssh-clients]
  # The collection's own metadata brings psycopg2.
  galaxy:
    collections:
      - name: files/pgha-shard-0.2.0.tar.gz
        type: file
additional_build_files:
  - src: pgha-shard-0.2.0.tar.gz
    dest: files
additional_build_steps:
  prepend_galaxy:
    - COPY _build/files /build/files
