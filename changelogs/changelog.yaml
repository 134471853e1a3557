---
ancestor: null
releases:
  0.1.0:
    changes:
      release_summary: 'The first release, for PostgreSQL 15 to 18: ``setup``, ``status``,
        ``failover``, ``watch``, ``switchover``, ``rejoin``, ``rebuild``, ``restart``,
        ``stop``, ``start``, ``pause``, ``resume``, ``retire``, ``unmanage`` and ``bastion``.
        Everything that it stores has format 1.'
    release_date: '2026-12-31'
  0.2.0:
    changes:
      breaking_changes:
        - A controller that lacks a recorded ``pgha_before_promote_hook`` does not
          change the primary. Other hooks that it lacks stay due. Give every controller
          the shard's hooks.
        - Logins require SCRAM. A server that asks for a password in any other way
          gets none, and counts as down.
        - The modules ``member_fence`` and ``member_retire`` take ``record`` in place
          of ``system_id`` and ``ballot``.
        - '``pgha_candidate`` and ``pgha_accept_data_loss`` count only for the primary
          that the run first saw, and not past a later pause. To force every failover,
          record ``pgha_failover_policy: corroborated``.'
        - '``setup`` and ``unmanage`` refuse a password that the shard has replaced,
          also by hand. For ``setup``, ``-e pgha_allow_old_passwords=SHARD`` overrides
          that.'
        - '``setup`` records the shard''s policy, and a run whose inventory differs
          takes the more cautious value. So a shorter ``pgha_grace_seconds`` or ``pgha_cooldown_seconds``,
          ``pgha_auto_failover: true``, ``pgha_failover_policy: corroborated``, ``pgha_require_slots:
          false`` and a new pattern in ``pgha_exclude_slots`` take effect only after
          ``setup``. So do ``pgha_zone``, and ``pgha_address`` for the members'' connections
          to each other.'
      bugfixes:
        - A failover gave up the commits of a member that was promoted by hand, and
          said that nothing was lost.
        - A failover shut down standbys that had paused over ``max_connections`` or
          its relatives, and a lowered value left standbys unable to start.
        - A follower of another version, or a damaged ``pgha.*`` setting, stopped
          every failover.
        - A guard stopped a healthy primary when its replicas were busy, or ``CONNECT``
          was revoked from ``PUBLIC``.
        - A primary that was started from an older copy of its files passed for healthy.
        - A rollback dropped the hooks that were still due.
        - A stalled ``rebuild`` could clone over a member that had become the primary.
        - An ``async`` shard could have two primaries after a pause was shortened,
          when a controller's clock was ahead, or when the primary had lost its record.
        - Force did not get past a member with a full disk.
        - Members that a forced run had left out could take over by their old record,
          and lose commits.
      minor_changes:
        - A new primary archives the WAL that the old one had not. Where it cannot,
          ``status`` fails until ``failover -e pgha_backup_taken=SHARD``. The module
          for this is ``wal_archive``.
        - '``failover -e pgha_declare_primary=MEMBER`` makes any member that answers
          the primary.'
        - '``status`` fails on a full disk, on a standby that has less ``max_connections``
          than its primary, and on a guard that cannot ask its peers.'
      release_summary: Install it on every controller, and then run ``setup`` once
        on each shard. See ``docs/upgrading.md``.
    release_date: '2027-01-01'
  0.3.0:
    changes:
      breaking_changes:
        - A run that finds a rewind or clone of another kind at work on a member refuses
          that member, and no longer joins the job. Run it again once the job has
          ended.
        - Numbers of seconds must be finite, ``pgha_switchover_seconds`` at least
          2 and ``pgha_watch_seconds`` at least 1.
        - Only ``failover``, ``watch`` and the run that changed the primary run the
          hooks that are due, and ``pause`` or ``rejoin`` no longer do.
        - The printed report and the tasks' names have changed. A script should read
          ``pgha_report_file``.
        - Your ``ansible.cfg`` is no longer overridden. Pipelining and the collection's
          own SSH control path are only defaults, for where you have set none. With
          ``pipelining = false``, passwords pass through temporary files on the hosts.
        - '``failover`` starts a stopped replica that it needs, over SSH. To keep
          a replica down, take its host off the network or retire it.'
        - '``status`` fails where something that ``setup`` gave a member is gone,
          and a pass puts it back. Run ``setup`` once, so that each member has its
          copy and the replication role its new grants. Each standby reconnects once.'
        - '``wal_receiver_info``, ``primary_conninfo``, ``replication_slots``, ``logical_slot_sync``
          and ``promote`` take ``shard`` in place of ``shards`` and ``login_passwords``,
          and read the rest from the inventory. ``promote`` also needs ``candidate``.
          All other modules are internal, and may change in any release.'
      bugfixes:
        - A candidate did not replace a primary that turned every login away.
        - A clone gets the files that its source's configuration includes, wherever
          they are.
        - A clone or rewind gives up on a source that has vanished after about 30
          s.
        - A data directory that its group may read stays so through ``setup``, clones,
          rewinds, fencing and the copying of logical slots, and ``--allow-group-access``
          works in ``pgha_initdb_options``.
        - A database's own timeouts could stop PostgreSQL 17 and later from synchronising
          logical slots.
        - A disk that cannot hold two copies gets a complete command.
        - A failed start quotes the server's FATAL line, also from the logging collector
          or the journal, and ``rejoin`` advises ``rebuild`` only for a fault in the
          data.
        - A failover waited for a ``restore_command`` or a hook that hung, for a silent
          name server, for the upkeep of logical slots, and for a catalog that the
          dead primary had locked.
        - A failure of ``pg_waldump``, as at an unused WAL segment, is no longer read
          as "it has not diverged". A missing one is named before anything is done.
        - A long recovery is waited for with ``update_process_title = off`` too.
        - A member starts even if ``postmaster.pid`` or its socket's lock file names
          another process.
        - A misspelt variable left its shard unwatched.
        - A standby with ``wal_receiver_create_temp_slot`` could not catch up from
          one whose disk was full.
        - After ``unmanage``, ``pg_upgradecluster`` no longer leaves two clusters
          with one port.
        - Each look wrote a line to the server's log for an ``include_if_exists``
          whose file is missing.
        - PgBouncer 1.23 and later stops when its unit does, and a replication client
          does not hold up a switchover. The next ``setup`` restarts these releases
          once.
        - SSH failed where the controller's home directory had a long path.
        - The collection's sessions depended on the defaults of the server, the database
          and the role, and could leave a password's verifier in the server's log.
        - The data that ``rebuild`` sets aside now has the files that its configuration
          includes.
        - '``setup -e pgha_allow_restart=true`` left a server down that a new setting
          kept from starting. It now starts it again with the earlier value.'
        - '``setup`` recorded swapped addresses before it refused two members whose
          names had been swapped.'
        - '``status`` advises ``rebuild`` for a replica only where the WAL that it
          needs is gone, and ``start`` where every server is down.'
        - '``status`` said ``healthy`` after the replication password was changed
          by hand, or with a line above the block in ``pg_hba.conf`` that rejects
          our roles.'
        - '``status`` said that writes survive the loss of the primary while a replica
          that this needs was down.'
      major_changes:
        - The output is short. Over a fleet, a healthy shard is one line, trouble
          comes last, and there is a total; ``-v`` gives every table. Each command
          that a run suggests has a line of its own.
        - The playbook ``rehearse`` proves, with no outage, that a failover and the
          way back would work.
        - Work on the hosts runs side by side, by ``forks``, and a failure is red
          on its host, with its cause. ``docs/controllers.md`` lists what still goes
          in turn.
        - '``wal_receiver_info``, ``primary_conninfo``, ``replication_slots``, ``logical_slot_sync``
          and ``promote`` work alone in any play, and return documented values. See
          ``docs/modules.md``.'
      minor_changes:
        - A role refuses a play that has no member, ``serial`` or the ``free`` strategy,
          and so does a playbook whose ``--limit`` has no member.
        - Standbys connect to the addresses that ``setup`` found for their peers'
          names. If a name has moved, a pass has them look it up again.
        - Suggested commands keep the run's vault and login options.
        - The ``setup`` playbook refuses an HAProxy that SELinux would deny its ports
          or its socket, and prints the commands that allow them.
        - The manual calls the routers' follower their agent, and the five promises
          guarantees.
        - '``pgha_templates_dir`` names a directory with your own templates for the
          systemd units and the configuration of HAProxy and PgBouncer.'
        - '``setup`` records a host''s new name, and repairs the standbys while the
          primary is down.'
        - '``watch`` says, and repeats, that commits wait or that a shard is not protected.'
      release_summary: Five modules work alone, hosts are worked on side by side,
        and the output is short. The 15 playbooks, their roles, the variables and
        the report file keep their names. See ``docs/upgrading.md``.
      removed_features:
        - The roles ``scope``, ``report``, ``fence``, ``guard`` and ``router`` went
          into the private role ``_common`` and the roles that used them. Use the
          15 roles that have a playbook.
        - '``helper_plan`` is replaced by the lookup ``due``. ``host_outcomes`` needs
          no replacement, since each task on a host notes its own result.'
        - '``logical_slot_handover`` is replaced by ``logical_slot_sync``, with the
          states ``held`` and ``released``.'
        - '``member_initialise``, ``member_clone``, ``member_rewind``, ``member_rebuild``
          and ``member_seed`` are replaced by ``member_data``, with the states ``initialised``,
          ``cloned``, ``rewound``, ``rebuilt`` and ``seeded``. It waits for its own
          job, which replaces ``member_wait``.'
        - '``member_password``, ``member_configure`` and ``member_unmanage`` are replaced
          by ``member_config``, with the states ``staged``, ``present``, and ``removable``,
          ``plain_login``, ``plain_stream`` and ``absent``.'
        - '``member_start``, ``member_stop``, ``member_restart``, ``member_demote``,
          ``member_fence`` and ``member_retire`` are replaced by ``member_server``,
          with the states ``started``, ``stopped``, ``restarted``, ``demotable``,
          ``fenced`` and ``retired``.'
        - '``restart_order`` and ``restart_turn`` are replaced by ``shard_restart``.'
        - '``setup_plan``, ``shard_enlist``, ``helper_wait``, ``unmanage_plan`` and
          ``shard_unmanage`` are replaced by ``shard_management``, with the states
          ``planned``, ``managed``, ``confirmed``, ``releasable`` and ``released``.'
        - '``shard_claim``, ``shard_elect``, ``shard_propose``, ``standby_list`` and
          ``shard_settle`` are replaced by ``shard_record``, with the states ``claimed``,
          ``decided``, ``proposed``, ``enforced`` and ``settled``.'
        - '``shard_fence``, ``shard_triage``, ``shard_recall``, ``shard_readmit``
          and ``shard_retire`` are replaced by ``shard_teardown``, with the states
          ``fenced``, ``ailing``, ``repairing``, ``admitted``, and ``retiring`` and
          ``retired``.'
        - '``shard_finish`` and ``shard_watch`` are replaced by ``shard_passes``,
          with the states ``finished`` and ``watched``.'
        - '``shard_notify`` is replaced by ``shard_hooks``, and ``router_configure``
          by ``router_services``.'
        - '``shard_pause``, ``shard_stop``, ``start_plan`` and ``shard_start`` are
          replaced by ``shard_mode``, with the states ``paused`` and ``resumed``,
          ``stopping``, ``starting`` and ``started``.'
        - '``shard_prepare`` and ``shard_hand_over`` are replaced by ``shard_switchover``,
          with the states ``prepared`` and ``completed``.'
    fragments:
      - hosts.yml
      - real-clusters.yml
      - restart.yml
    release_date: '2027-01-01'
  0.4.0:
    changes:
      breaking_changes:
        - A shard's own subscriptions get ``synchronous_commit = on``, unless ``pgha_waive``
          has ``subscription:NAME``, and ``setup`` gives such a shard a guard, unless
          ``pgha_guard`` is false.
        - On PostgreSQL 15, copies of logical slots have the slot's own name. Upgrade
          every controller, then run ``setup -e pgha_allow_restart=true``.
        - The ``setup`` playbook refuses a member that loads ``pg_failover_slots``.
        - The slot state ``held`` is now ``unverified``, and such a slot is served.
          A consumer that is ahead is stopped moments after it connects, and may have
          received a few changes by then.
      bugfixes:
        - A ``watch`` no longer gives up its session just when it needs that to put
          ``pg_hba.conf`` back.
        - A consumer that asks for its position plus one is no longer taken to be
          ahead.
        - A primary has its own ``wal_receiver_timeout``, so that the standbys' does
          not end its apply workers.
        - A standby that has only lost ``standby.signal`` is started, with no rewind.
        - On 17 and 18, a pass no longer ends a consumer's connection to mark its
          slot.
        - Slot synchronisation is not turned on where ``wal_level`` is too low, which
          stopped standbys of 17.5.
        - The ``rehearse`` playbook names a hook whose interpreter is missing, and
          does not miss a member in teardown.
        - The ``setup`` playbook adopts a shard whose settings were reset without
          asking for ``pgha_durability``, and keeps a password that was set by hand
          as MD5 from being replaced unasked.
        - The slot of a table's first copy no longer fails ``status``, and a standby
          that lacks a slot's plugin does.
        - Where the primary is dead and its replicas cannot fail over, the first suggested
          command starts it.
      major_changes:
        - A logical slot is served from the moment of promotion, so Debezium and readers
          of the SQL functions go on by themselves.
        - From PostgreSQL 16 on, a pass copies a new slot to the standbys with no
          restart.
        - Where a consumer's position cannot be checked, its slot is ``unverified``
          until the deposed primary's WAL has been read.
      release_summary: Change-data consumers cross a failover by themselves, and a
        shard that subscribes keeps every row. See ``docs/upgrading.md``.
    fragments:
      - consumers.yml
    release_date: '2027-01-01'
  0.5.0:
    changes:
      breaking_changes:
        - A primary whose disk hangs, or that has lost all its replicas, is replaced
          after ``pgha_stalled_after_seconds``. So is an asynchronous one that steps
          down twice in five minutes. Raise the variable to leave the first two to
          an operator.
        - The ``bastion`` playbook also installs a timer for ``heal``, which needs
          SSH to the members. To have it start nothing, set ``pgha_heal`` to ``none``.
        - The ``rehearse`` playbook fails on a member whose ``pgha_bin_dir`` lacks
          ``psql``.
      bugfixes:
        - A fence, and a guard, stop a primary whose disk hangs.
        - A restart by ``setup`` fails if the server's command line has kept a setting
          from being applied.
        - The ``rejoin`` playbook no longer rewinds a standby that has followed a
          primary outside the shard's history. That dropped its WAL with no evidence.
        - Where no member has a record and some cannot be started, ``status`` offers
          to declare the primary.
      major_changes:
        - A witness, ``pgha_witness``, votes and holds no data. With ``pgha_min_acks``,
          a pass lowers the acknowledgements by itself, so a pair survives the loss
          of either member.
        - The ``heal`` playbook starts members that have crashed, and with ``pgha_heal``
          rewinds or clones them.
        - The ``install`` playbook gets the packages of members and routers. ``pgha_version``
          chooses PostgreSQL's.
        - With ``pgha_health_port``, each member answers Patroni's HTTP health checks.
        - With ``pgha_site``, a shard keeps members in another site, and can move
          there on purpose or after losing its own.
        - With ``pgha_take_over=patroni``, ``setup`` takes a running cluster over
          from Patroni, with no restart.
      minor_changes:
        - A crashed primary is replaced sooner, and a replica whose link is cut is
          dropped sooner.
        - The variable ``pgha_dead_after_seconds`` sets the silence after which a
          primary is dead.
        - The variable ``pgha_hba`` keeps your own ``pg_hba.conf`` lines on every
          member.
        - With ``pgha_vip``, routers share one address, through keepalived.
        - With ``pgha_watch_seconds`` of 0, a ``watch`` runs until it is stopped.
      release_summary: Shards stay writable, and become whole again, with nobody awake.
        See ``docs/upgrading.md``.
    fragments:
      - moving-in.yml
      - moving-in.yml
      - rewind.yml
      - unattended.yml
    release_date: '2027-01-02'
  0.5.1:
    changes:
      bugfixes:
        - A ``rejoin`` or ``rebuild`` that had stalled could replace the data of a
          member that had meanwhile become the primary, if its settings had also been
          reset.
        - A ``rejoin`` or ``rebuild`` that waits for an acker that does not stream
          says so, and offers a command that works.
        - A ``watch`` did not tell of the first change of primary if that fell between
          two of its looks.
        - A failover that had waited for a stream or a hook overlooked a replica that
          was promoted by hand meanwhile.
        - A primary that one run had just restored could be replaced by another run,
          which had seen it a moment earlier as a standby.
        - A run that had stalled could point a replica at a deposed primary, if that
          replica had meanwhile lost its promise.
        - After a second primary had archived its timeline, no standby with a ``restore_command``
          would start, even after ``rebuild``. The playbooks now start it, and ``status``
          fails until a change of primary has taken the shard past that timeline.
        - If a run went on by force without some replicas, and the primary died before
          the remaining ones had caught up, an automatic failover lost acknowledged
          commits. It is now refused.
        - The report on a paused shard warns of a member that was promoted by hand.
        - When ``setup`` adopts a shard anew whose records were all reset, it runs
          the ``after_promote`` hook, which may have been due.
        - '``rehearse`` finds the faults in ``pg_hba.conf`` for which PostgreSQL 15
          gives no reason.'
        - '``setup`` refuses a member that lacks the TLS which the inventory requires
          before it changes any other. ``status`` fails for such a member, and a failover
          prefers another.'
      release_summary: Fixes for TLS, the WAL archive and hooks. See ``docs/upgrading.md``.
      security_fixes:
        - With libpq 15, a standby gave the replication password to any server at
          its upstream's address that asked for it, unless ``pgha_replication_tls``
          required TLS. Now a pass makes every stream that uses TLS insist on channel
          binding, which covers Debian 12's defaults. Restart every ``watch`` together,
          since one of 0.5.0 would undo that again and again.
    fragments:
      - binding.yml
    release_date: '2027-01-02'
  0.5.2:
    changes:
      bugfixes:
        - A WAL switch on a busy primary, as in a base backup or by ``archive_timeout``,
          could be taken for a start from an older copy. The replicas were then frozen,
          and commits waited until an operator declared a primary.
        - A pass could fence a member that was promoted by hand although the recorded
          primary committed nothing, if that primary still waited for more replicas
          than its record asked for, or if the promotion came while the pass admitted
          a replica.
        - A standby that found a second primary's timeline in the archive as it started
          could stop streaming for good, and ``status`` suggested a command that did
          not help. ``rejoin`` and ``heal`` now restart it.
        - While a forced change had not settled, ``status`` gave a wrong reason why
          the shard could not fail over.
      release_summary: Fixes for a false alarm that stopped commits, and for promotions
        by hand.
    fragments:
      - proofs.yml
    release_date: '2027-01-02'
  0.5.3:
    changes:
      breaking_changes:
        - '``start`` no longer starts the recorded primary beside a member that was
          promoted by hand, which gave that member''s commits up unasked. To have
          it do so, name the recorded primary in ``pgha_declare_primary``.'
      bugfixes:
        - A failover overlooked a replica that was promoted by hand while the ``fence``
          hook ran.
        - A primary that had just finished starting could be reported as turning the
          login away.
        - A standby with only some of the WAL of a member that was promoted by hand
          was offered as the way to keep that member's commits.
        - Declaring a member that was promoted by hand left an unreported gap in the
          WAL archive, if the old primary's archiver was behind and no pass had run
          since archiving began.
        - Starting a replica whose control file was damaged could write settings to
          it that kept it from starting again.
        - Where both sides of a promotion by hand had gone past the fork, the report
          offered the promoted member first, and did not say that this may lose commits
          too.
        - Where commits waited and every replica needed a clone, the report suggested
          ``rejoin`` first.
        - While the primary had its time to restart, the report did not mention a
          member that was promoted by hand.
        - '``heal``, ``rejoin`` and ``rebuild`` overlooked a member that was promoted
          by hand if it was down, and let the recorded primary commit again. They
          now refuse. Such a member is started as a standby, and can then be declared.'
      release_summary: Fixes for commits and backups that a promotion by hand could
        cost. See ``docs/upgrading.md``.
    fragments:
      - more.yml
      - more.yml
      - more.yml
      - rivals.yml
    release_date: '2027-01-02'
  0.5.4:
    changes:
      breaking_changes:
        - A pass that finds a member promoted by hand, while the recorded primary
          commits nothing, now freezes the replicas and records that. The old primary
          could otherwise boot and commit, and the promoted member was then fenced
          unasked. To go on from the old primary, name it in ``pgha_declare_primary``.
      bugfixes:
        - A logical consumer that had read from a member that was promoted by hand
          was reported as ``served``, though it had rows that the shard lacked and
          could skip the shard's own. The slots now become ``unverified`` when such
          a member is put out, repaired or retired.
        - A replica that was promoted by hand during a failover could take the same
          timeline as the new primary. If it then went down, a playbook started it
          as a standby, and a later failover could promote it and lose acknowledged
          commits. It is no longer started, it gets a clone, and the logical slots
          become ``unverified``.
        - After a member that had been promoted by hand and stopped was declared the
          primary, a logical consumer that had read past the fork from the old primary
          was reported as ``served``.
        - On a busy host, ``setup`` could end with a copy of a logical slot that was
          not ready yet.
        - The advice for a standby that does not stream now names ``rebuild`` too.
        - The timeline of a second primary that was already out could make ``start``
          and ``rejoin`` refuse.
        - When the primary was stopped and no replica could be asked or promoted,
          the advice had no way on, or only one that gives up commits. It now offers
          ``start`` first.
      release_summary: Fixes for commits and logical consumers after a promotion by
        hand.
    fragments:
      - feedback.yml
      - second-primary.yml
      - start.yml
      - twins.yml
    release_date: '2027-01-04'
  0.5.5:
    changes:
      bugfixes:
        - A replica that was promoted by hand during a failover, and that someone
          or its guard then made a standby again, could pass for a replica. A later
          failover could promote it and lose acknowledged commits.
        - When such a member was declared the primary, the members on the shard's
          own timeline were told to follow it, and what they would lose was not named.
          They now get clones, and their data is kept as evidence.
      minor_changes:
        - '``setup`` sets ``recovery_end_command``, to mark a member that is promoted
          by hand. A command of your own still runs after it. Upgrade every controller,
          and then run ``setup``.'
      release_summary: A member that was promoted by hand is recognised even after
        it has become a standby again.
    fragments:
      - promotion-mark.yml
    release_date: '2027-01-04'
