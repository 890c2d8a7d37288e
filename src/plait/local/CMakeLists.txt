plait_add_simd_sources(local
    cleaning/cleaning_simd.cpp
    components/components_simd.cpp correlation/correlation_simd.cpp decoding/decoding_simd.cpp
    patch/pairs_simd.cpp patch/rows_simd.cpp ranks/ranks_simd.cpp reho/concordance_simd.cpp)

target_sources(plait PRIVATE
  maps.cpp neighbourhood.cpp phantom.cpp
  cleaning/butterworth.cpp cleaning/cleaner.cpp cleaning/confounds.cpp
  cohort/bids.cpp cohort/cohort.cpp cohort/record.cpp cohort/summary.cpp
  jobs/analyses.cpp jobs/context_cache.cpp jobs/inflate.cpp jobs/job.cpp jobs/outputs.cpp
  jobs/pending_series.cpp jobs/scan.cpp jobs/series_store.cpp
  results/map_page.cpp results/mean_image.cpp results/picture.cpp results/standardise.cpp
  components/components.cpp components/denoise.cpp components/pca.cpp
  correlation/correlation.cpp
  decoding/rsa.cpp decoding/samples.cpp decoding/searchlight.cpp
  patch/pairs.cpp patch/patch_analysis.cpp patch/stencil.cpp
  ranks/ranks.cpp reho/reho.cpp residuals/residuals.cpp
  sweep/drain.cpp sweep/feed.cpp sweep/input.cpp sweep/layout.cpp sweep/sweep.cpp sweep/tiling.cpp)
set_source_files_properties(jobs/job.cpp TARGET_DIRECTORY plait
  PROPERTIES COMPILE_DEFINITIONS PLAIT_VERSION="${PROJECT_VERSION}")

if(PLAIT_HAS_CUDA)
  target_sources(plait PRIVATE
    cleaning/cleaning.cu components/components.cu correlation/correlation.cu decoding/decoding.cu
    patch/pairs.cu patch/patches.cu patch/rows.cu ranks/ranks.cu reho/concordance.cu)
  target_compile_options(plait PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
else()
  target_sources(plait PRIVATE no_cuda.cpp)
endif()
