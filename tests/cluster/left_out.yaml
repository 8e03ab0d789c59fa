# The tests of tests/e2e that do not run against the chart, under the reason. All others do.
# An entry is FILE, FILE::TEST or `fixture NAME`, and may have a `*`.

Starts a server of its own, to choose its settings, user or environment, or to kill its processes:
  - fixture start_server
  - fixture module_server
  - test_access.py
  - test_api_generated.py
  - test_audit.py
  - test_backup.py
  - test_builds.py
  - test_builds_cache.py
  - test_builds_isolation.py
  - test_builds_libraries.py
  - test_cli_entry.py
  - test_data_folder.py
  - test_disk.py
  - test_edge*.py
  - test_etcd*.py
  - test_exhaustion.py
  - test_fission_cli.py
  - test_gate.py
  - test_keys.py
  - test_leases.py
  - test_metrics_server.py
  - test_logging.py
  - test_outcomes.py
  - test_queue_nats.py
  - test_queue_storage.py
  - test_limits.py::test_tmp_is_bounded
  - test_round_trips.py::test_so_they_do_through_python_without_its_extension
  - test_router_in_cluster.py
  - test_runaways.py
  - test_streaming.py::test_both_work_over_tls_*
  - test_tokens.py
  - test_tracing.py
  - test_trigger_*.py
  - test_two_controllers.py

Is about `kaon serve`, `kaon run` or a data folder, which a cluster does not have:
  - test_api_storage.py::test_keys_and_the_store_are_private
  - test_cli.py::test_a_remote_server_is_named_by_variables_and_needs_no_proxy_on_loopback
  - test_cli.py::test_run_*
  - test_conformance.py::test_with_no_server_it_starts_one_and_leaves_nothing
  - test_doctor.py
  - test_examples.py
  - test_isolation.py::test_a_data_folder_inside_the_interpreters_prefix_is_covered
  - test_isolation.py::test_the_data_folder_is_out_of_reach
  - test_install.py
  - test_serve.py
  - test_upgrade.py
  - test_watch.py

Is about the namespaces, cgroups and filters that Kaon sets up on one machine and Kubernetes in a pod:
  - test_isolation.py::test_each_sandbox_has_its_own_user_under_root_and_ours_otherwise
  - test_isolation.py::test_it_cannot_make_new_privileges
  - test_isolation.py::test_it_has_namespaces_of_its_own_and_no_privilege
  - test_isolation.py::test_its_user_has_a_name
  - test_limits.py::test_cgroups_are_used_wherever_they_can_be
  - test_server.py::test_a_fixed_port

Is about what the command line makes of other platforms' objects, which is the same for any server:
  - test_apply_fission.py

Is about the man pages and the shells of the machine that the command line runs on:
  - test_cli_shells.py

Needs to choose the bytes that a listener gets, or the connection that a call takes:
  - test_framing.py
  - test_replies.py::test_a_late_*
  - test_replies.py::test_a_server_that_has_*

Publishes keys on the test's own loopback:
  - test_guards_jwt.py::test_jwks

Counts on one router's count or turns:
  - test_guards.py::test_a_rate_limit_*
  - test_guards.py::test_each_user_has_a_limit_*
  - test_guards.py::test_refused_requests_take_no_turn_of_a_split

Needs no server:
  - test_cli_log_breaks.py
  - test_console_files.py::test_without_npm_*
  - test_manual.py
  - test_convert_fission.py
  - test_manifest_forms.py::test_a_manifest_*
  - test_convert_kubeless.py

Is about how one machine treats a ready-made image, which it cannot run:
  - test_images.py

Makes a runtime that names no image, which a cluster cannot run:
  - test_console_revisions.py::test_a_build_is_followed_as_it_runs_and_stopped

Needs NetworkPolicies to be enforced, which the lab does not do:
  - test_isolation.py::test_network_host_reaches_local_servers_and_none_reaches_nothing
  - test_network.py

Is about a limit or an order that a pod does not have (docs/pods.md, docs/scaling.md):
  - test_limits.py::test_cpu_is_limited_or_said_not_to_be
  - test_limits.py::test_processes_are_limited
  - test_scaling.py::test_no_instance_is_added_while_the_cpus_are_full

Counts on new containers within seconds, where each is a new pod:
  - test_http_calls.py::test_f15_a_burst_stays_within_max[index.js]
  - test_http_calls.py::test_waiting_calls_move_to_a_new_revision
  - test_starts.py::test_code_whose_forks_die_loads_afresh_and_status_says_why
  - test_starts.py::test_forking_can_be_switched_off
  - test_starts.py::test_what_is_unsafe_to_fork_loads_afresh_and_status_says_why

Looks at or signals the machine's processes by their pids:
  - test_isolation.py::test_no_process_outside_can_be_seen_or_signalled
  - test_limits.py::test_f17_a_timeout_kills_the_handler_and_its_child
  - test_limits.py::test_f19_running_out_of_memory_is_reported_and_the_instance_replaced
  - test_scaling.py::test_min_is_kept_warm_and_replaced
  - test_starts.py::test_a_fork_that_runs_away_is_killed_without_its_siblings
  - test_starts.py::test_a_frozen_instance_uses_no_cpu_and_thaws_with_its_state

Fetches packages from an index, and the lab has no route out:
  - test_interpreted_styles.py
  - test_node_projects.py::test_a_fission_module_imports_a_library_and_calls_through_the_router
  - test_kubeless_cli.py
  - test_node_projects.py::test_a_lock_file_is_obeyed_and_a_code_only_edit_installs_nothing
  - test_node_projects.py::test_a_lone_typescript_file
  - test_node_projects.py::test_a_project_that_was_made_for_a_bundler
  - test_node_projects.py::test_an_unknown_package_is_named
  - test_node_projects.py::test_other_managers_lock_files_are_obeyed
  - test_node_projects.py::test_the_*_example*
  - test_node_projects.py::test_workspaces_local_packages_and_a_build_script
  - test_python_projects.py
  - test_server.py::test_a_crate_is_fetched_and_compiled_once

Counts on one queue of waiting calls, where each of the two routers has its own:
  - test_trays.py
  - test_replies.py::test_a_reply_that_is_short_*
  - test_http_calls.py::test_f15_a_full_queue_refuses
  - test_http_calls.py::test_waiting_calls_run_in_order_unless_their_callers_leave

Needs Cargo or Node, which the server runtime's stand-in images lack:
  - test_init.py::test_a_starter_deploys_with_no_flags_and_answers[server]
  - test_server.py::test_a_server_that_drops_idle_connections
  - test_server.py::test_the_rust_example
---
# These run only once `make images ARGS=NAME` has made a stand-in that is large or slow to build in.
go: [test_go.py, "*[go]"]
java: [test_java.py, "*[java]"]
ruby:
  - test_ruby_projects.py
  - "*[ruby]"
  - "*[ruby-*"
  - test_console_workbench.py::test_a_new_function_answers_at_its_route_or_nothing_is_made
