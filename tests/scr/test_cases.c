/* The cases of scr_worker that check themselves in one launch. */
#include "tests/support/test.h"

#define ON_RANKS(ranks, suite, name)                                                               \
    Test(suite, name) {                                                                            \
        ASSERT_RAN(RUN_MPI(ranks, "scr_worker", #name, ""));                                       \
    }

/* With staging in the prefix, and on the node. */
#define IN_BOTH_MODES(ranks, suite, name)                                                          \
    ON_RANKS(ranks, suite, name)                                                                   \
    Test(suite##_on_node, name) {                                                                  \
        ASSERT_RAN(RUN_MPI(ranks, "scr_worker", #name, "SCR_CACHE_BYPASS=0"));                     \
    }

/* clang-format off */
ON_RANKS(2, writing, outside_a_phase_a_name_is_copied)
ON_RANKS(2, writing, names_resolve_against_the_working_directory_as_text)
ON_RANKS(2, writing, the_longest_names_still_route)
IN_BOTH_MODES(3, writing, a_path_that_ranks_share_is_one_file_of_the_lowest)
ON_RANKS(7, writing, each_of_many_names_goes_to_its_lowest_rank)
IN_BOTH_MODES(2, writing, a_routed_directory_stands_for_its_files)
ON_RANKS(2, writing, unnamed_and_empty_datasets_are_stored)
ON_RANKS(2, writing, a_sparse_file_from_a_child_process_comes_back)
IN_BOTH_MODES(2, writing, a_failed_dataset_fails_everywhere_and_spends_its_id)
ON_RANKS(2, writing, a_failed_rewrite_keeps_the_old_dataset_and_its_real_files)
ON_RANKS(2, writing, files_reach_their_real_paths_when_someone_may_look)
ON_RANKS(2, writing, an_output_is_never_offered)
ON_RANKS(2, writing, a_real_file_is_never_left_stale)
ON_RANKS(2, writing, an_older_version_is_found_among_many_files)
ON_RANKS(3, writing, an_existing_file_can_be_appended_to_and_updated)
ON_RANKS(2, writing, a_program_may_ignore_the_routed_path)
IN_BOTH_MODES(2, writing, a_file_beside_a_routed_one_comes_back_beside_it)
ON_RANKS(2, writing, a_file_that_is_only_in_the_container_can_be_appended_to)
ON_RANKS(3, writing, a_routed_directory_can_be_appended_to)
ON_RANKS(2, writing, links_in_the_prefix_are_written_through)
ON_RANKS(2, writing, a_cache_that_cannot_be_made_fails_the_dataset_alone)

ON_RANKS(2, restarting, with_no_checkpoint_the_name_is_untouched)
ON_RANKS(2, restarting, an_offer_stands_until_it_is_rejected)
IN_BOTH_MODES(2, restarting, a_damaged_checkpoint_gives_way_within_one_call)
IN_BOTH_MODES(2, restarting, any_readable_path_routes_in_a_restart)
ON_RANKS(2, restarting, a_base_name_finds_only_this_ranks_file)
ON_RANKS(2, restarting, three_settings_unpack_the_current_checkpoint_at_init)
ON_RANKS(2, restarting, unpacking_moves_a_different_file_aside)
ON_RANKS(2, restarting, fetch_bypass_reads_through_the_prefix)
IN_BOTH_MODES(3, restarting, a_broadcast_file_routes_everywhere_until_the_restart_ends)
ON_RANKS(2, restarting, a_broadcast_of_an_unknown_name_fails_everywhere_and_harms_nothing)

ON_RANKS(2, datasets, a_reused_id_replaces_the_entry_and_keeps_its_files)
ON_RANKS(2, datasets, a_reused_id_may_change_its_role)
ON_RANKS(2, datasets, an_id_is_not_reused_if_its_files_cannot_be_kept)
ON_RANKS(2, datasets, an_ignored_offer_continues_from_the_highest_id)
ON_RANKS(2, datasets, current_revives_a_failed_checkpoint_and_may_drop_later_ones)
ON_RANKS(2, datasets, unknown_names_are_no_failure)
ON_RANKS(2, datasets, drop_keeps_the_files)
ON_RANKS(2, datasets, drop_never_loses_files_that_failed_to_reach_their_real_paths)
ON_RANKS(2, datasets, a_relaunch_resumes_from_the_newest_of_its_allocation)
ON_RANKS(2, datasets, removing_the_hidden_directory_starts_afresh)
ON_RANKS(2, datasets, starting_afresh_moves_the_subfiles_aside_too)
IN_BOTH_MODES(2, datasets, private_files_stay_private)
ON_RANKS(1, datasets, a_checkpoint_costs_the_same_however_many_there_are)
ON_RANKS(2, datasets, delete_removes_the_files_and_the_directories_that_it_empties)
ON_RANKS(2, datasets, delete_spares_a_file_that_a_newer_dataset_has)
ON_RANKS(2, datasets, prefix_size_keeps_the_newest_checkpoints_and_all_outputs)
ON_RANKS(2, datasets, purge_deletes_every_dataset_and_nothing_else)
ON_RANKS(2, datasets, a_prefix_takes_one_job_at_a_time)
ON_RANKS(2, datasets, a_dataset_records_who_wrote_it)

ON_RANKS(2, settings, config_strings_set_unset_and_query)
ON_RANKS(2, settings, the_environment_beats_the_file_which_beats_the_program)
ON_RANKS(2, settings, values_have_their_evident_meaning)
ON_RANKS(2, settings, when_disabled_every_call_fails_and_nothing_is_written)
ON_RANKS(2, settings, need_checkpoint_follows_the_settings)
ON_RANKS(2, settings, each_halt_condition_is_seen_during_the_run)
ON_RANKS(2, settings, without_scr_end_time_the_allocation_ends_when_slurm_says)
ON_RANKS(2, settings, checkpoints_count_down_and_conditions_outlive_the_run)
/* clang-format on */
