---
# For `awx import -f yaml`. It expects the organisation Default, and a project, an inventory and an execution
# environment that are each called pgha.
credential_types:
  - name: pgha passwords
    kind: cloud
    natural_key: {type: credential_type, name: pgha passwords, kind: cloud}
    inputs:
      fields:
        - {id: admin_password, label: Password of pgha_admin, type: string, secret: true}
        - {id: replication_password, label: Password of pgha_replicator, type: string, secret: true}
      required: [admin_password, replication_password]
    injectors:
      extra_vars:
        pgha_admin_password: "{{ admin_password }}"
        pgha_replication_password: "{{ replication_password }}"

job_templates:
  - &template
    name: pgha status
    playbook: status.yml
    natural_key:
      type: job_template
      name: pgha status
      organization: &organization {type: organization, name: Default}
    project: {type: project, name: pgha, organization: *organization}
    inventory: {type: inventory, name: pgha, organization: *organization}
    execution_environment: {type: execution_environment, name: pgha}
    job_slice_count: 1  # A slice has only part of a shard.
    allow_simultaneous: true  # Runs agree through the members.
    ask_limit_on_launch: true
    ask_variables_on_launch: true
    related:
      schedules:
        - name: health
          rrule: DTSTART:20260101T000200Z RRULE:FREQ=MINUTELY;INTERVAL=5
          unified_job_template: &status {type: job_template, name: pgha status, organization: *organization}
          natural_key: {type: schedule, name: health, unified_job_template: *status}

  - <<: *template
    name: pgha watch
    playbook: watch.yml
    natural_key: &watch {type: job_template, name: pgha watch, organization: *organization}
    # Each job outlasts the start of the next two, so that one which fails to start leaves no gap.
    extra_vars: "pgha_watch_seconds: 720"
    related:
      schedules:
        - name: watch
          rrule: DTSTART:20260101T000000Z RRULE:FREQ=MINUTELY;INTERVAL=5
          unified_job_template: *watch
          natural_key: {type: schedule, name: watch, unified_job_template: *watch}

  - <<: *template
    name: pgha heal
    playbook: heal.yml
    natural_key: &heal {type: job_template, name: pgha heal, organization: *organization}
    related:
      schedules:
        - name: heal
          rrule: DTSTART:20260101T000030Z RRULE:FREQ=MINUTELY;INTERVAL=1
          unified_job_template: *heal
          natural_key: {type: schedule, name: heal, unified_job_template: *heal}

  - <<: *template
    name: pgha setup
    playbook: setup.yml
    natural_key: {type: job_template, name: pgha setup, organization: *organization}
    related: {}

  - <<: *template
    name: pgha failover
    playbook: failover.yml
    natural_key: {type: job_template, name: pgha failover, organization: *organization}
    related: {}

  - <<: *template
    name: pgha rehearse
    playbook: rehearse.yml
    natural_key: {type: job_template, name: pgha rehearse, organization: *organization}
    related: {}

  - <<: *template
    name: pgha switchover
    playbook: switchover.yml
    natural_key: {type: job_template, name: pgha switchover, organization: *organization}
    related: {}

  - <<: *template
    name: pgha rejoin
    playbook: rejoin.yml
    natural_key: {type: job_template, name: pgha rejoin, organization: *organization}
    related: {}

  - <<: *template
    name: pgha rebuild
    playbook: rebuild.yml
    natural_key: {type: job_template, name: pgha rebuild, organization: *organization}
    related: {}

  - <<: *template
    name: pgha restart
    playbook: restart.yml
    natural_key: {type: job_template, name: pgha restart, organization: *organization}
    related: {}

  - <<: *template
    name: pgha stop
    playbook: stop.yml
    natural_key: {type: job_template, name: pgha stop, organization: *organization}
    related: {}

  - <<: *template
    name: pgha start
    playbook: start.yml
    natural_key: {type: job_template, name: pgha start, organization: *organization}
    related: {}

  - <<: *template
    name: pgha pause
    playbook: pause.yml
    natural_key: {type: job_template, name: pgha pause, organization: *organization}
    related: {}

  - <<: *template
    name: pgha resume
    playbook: resume.yml
    natural_key: {type: job_template, name: pgha resume, organization: *organization}
    related: {}

  - <<: *template
    name: pgha retire
    playbook: retire.yml
    natural_key: {type: job_template, name: pgha retire, organization: *organization}
    related: {}
