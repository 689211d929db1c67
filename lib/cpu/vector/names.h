/* On x86 some of the vector stages are compiled a second time, with AVX-512, as the wide stages.
 * These are their names in that build. It shares the rest, which gain nothing by more lanes. */
#ifndef DCTILE_CPU_VECTOR_NAMES_H
#define DCTILE_CPU_VECTOR_NAMES_H

#ifdef WIDE_STAGES
#define dcti_vector_stages dcti_wide_stages
#define dcti_vector_analyse dcti_wide_analyse
#define dcti_vector_analyse_tile dcti_wide_analyse_tile
#define dcti_vector_analyse_narrow dcti_wide_analyse_narrow
#define dcti_vector_choose_levels dcti_wide_choose_levels
#define dcti_vector_synthesise dcti_wide_synthesise
#define dcti_vector_add_slope dcti_wide_add_slope
#define dcti_vector_filter dcti_wide_filter
#define dcti_vector_deliver dcti_wide_deliver
#define dcti_vector_convert dcti_wide_convert
#endif

#endif
