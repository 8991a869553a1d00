name: glm53flash
description: GLM-5.3-Flash calibration tables, timed by the engine itself on its default serving configuration

governs:
  models: ["*GLM-5.3-Flash*"]
  import_policies: [aisimulate-glm53flash-native-fpm-byte-preserving-v1]

# A new model, backend version, system or campaign is a change to these constants alone.
constants:
  import_policy: aisimulate-glm53flash-native-fpm-byte-preserving-v1

  models:
    zai-org/GLM-5.3-Flash: {precision: fp8, revision: eb9eb208eb0d988989d07a6a12d0fdeb5f52574a}
    nvidia/GLM-5.3-Flash-NVFP4: {precision: nvfp4, revision: 09b04e5e74bca08ca8549fc736d4cdd8624bfde3}

  backends:
    sglang:
      versions: ["0.5.20"]
      labels:
        measurement_policy: sglang_native_fpm_radix_seed_median_v1
        timing_boundary: sglang_native_fpm_rank0_device_timer_wall_time
        state_protocol: glm53flash_sglang_radix_real_seed_v1
      images:
        arm64: lmsysorg/sglang@sha256:b0d8718a4424bb22e448e04407ab3ce5f7399a4c5fc702d6fbe36c3772ec8862
        amd64: lmsysorg/sglang@sha256:b27fce60bc5494c118c4910702812bcfa8cee67abcdd1ff8b0902f21647552f4
      identity_fields: [sglang_allocator_max_split_size_mb, sglang_allocator_policy_sha256]
      max_split_size_mb: 16384
      default_campaign: glm53flash-pr324-native-fpm # of a review record that names none
    vllm:
      versions: ["0.31.0"]
      labels:
        measurement_policy: vllm_native_fpm_prefix_seed_median_v1
        timing_boundary: dynamo_vllm_instrumented_scheduler_fpm_wall_time
        state_protocol: glm53flash_prefix_cache_real_seed_v1
      images:
        arm64: vllm/vllm-openai@sha256:3f7dd5b777d34d1724456ce71f87385dca288c3bb23029ab27dee358f5d2b971
        amd64: vllm/vllm-openai@sha256:a4a4c0437bf7240089da5f08aa370c4aee17ae5290f7a3b468825ee26c4c3a6b
      identity_fields: []
      source: https://github.com/vllm-project/vllm/tree/db9527a46873454610df6dbedf79a36d6bf1a7f6
      settings: {mamba_cache_mode: align, prefix_match_unit: 4, collection_rule: kpool_align4}
      default_campaign: glm53flash-vllm-v031-native-fpm

  systems:
    gb300: {gpu_family: GB300, generation: blackwell, cpu: arm64, kv_dtype: fp8}
    gb200: {gpu_family: GB200, generation: blackwell, cpu: arm64, kv_dtype: fp8}
    b300_sxm: {gpu_family: B300_SXM, generation: blackwell, cpu: amd64, kv_dtype: fp8}
    h200_sxm: {gpu_family: H200, generation: hopper, cpu: amd64, kv_dtype: bfloat16}
    h100_sxm: {gpu_family: H100, generation: hopper, cpu: amd64, kv_dtype: bfloat16}
  default_system: gb300 # of a review record that names none

  # A campaign with a system ran on that one alone. The others are the multi-GPU campaigns, which record more.
  campaigns:
    glm53flash-pr324-native-fpm: {backend: sglang, system: gb300, revision: 055dcc1c4a0641cf488dbe4306f5b559f7cafec7}
    glm53flash-vllm-v031-native-fpm: {backend: vllm, system: gb300, revision: 055dcc1c4a0641cf488dbe4306f5b559f7cafec7}
    glm53flash-b300-vllm-v031-native-fpm-20261019: {backend: vllm, system: b300_sxm, revision: 8d021d5a41f6f47fd3d4c8064be6361b7c8b3c85}
    glm53flash-multigpu-sglang-v0520-native-fpm: {backend: sglang, revision: 1a73bcfe75b3430a19fa6718a51ef33b9976b7fd}
    glm53flash-multigpu-vllm-v031-native-fpm: {backend: vllm, revision: 1a73bcfe75b3430a19fa6718a51ef33b9976b7fd}

  tp_sizes: [1, 2, 4, 8]
  topology: {parallel_strategy: pure_tp, pp: 1, dp: 1, moe_ep: 1, cp: 1}
  repeats: {measurement_repeats: 10, warmup_repeats: 5}
  schema: {schema_name: aic_fpm_forward_perf, schema_version: 7}
  serving: {serving_configuration: true, prefix_caching: true, timing_source: engine_native_fpm}
  calibration_only: {independent_evaluation_truth: false, heldout_observations_used_for_calibration: false}
  tiers: [serving, development]

  identity_fields: [
    model_path, system, backend, backend_version, weight_quantization, gemm_quant_mode, moe_quant_mode, fmha_quant_mode,
    fmha_resolution, comm_quant_mode, kv_cache_dtype, parallel_strategy, tp, moe_tp, pp, dp, moe_ep, cp, moe_backend,
    attention_backend, enable_wideep, enable_eplb, model_config_sha256, execution_profile, engram_residency,
    input_modality, measurement_policy, timing_boundary, state_protocol, measurement_repeats, warmup_repeats]

  required_roles: [source_metadata, provenance, consumer_system_configuration, evaluation_support, source_license]
  single_roles: [source_metadata, provenance, consumer_system_configuration]

  seeded_input: "seeded_tokens: collector/glm53flash_attention_tokens.py sha256_counter_rejection v1 seed 53"
  exclusion_lists: [excluded_calibration_points, infeasible_kv_capacity, infeasible_memory, excluded_holdout_points]
  # A multi-GPU campaign's provenance must hold these values word for word.
  design_exclusions:
    nvfp4_on_hopper: NVFP4 checkpoints are served on Blackwell only
    fp8_kv_on_hopper: >-
      Hopper uses BF16 KV for both backends: stock vLLM 0.31.0 FLASHINFER_MLA_SPARSE_SM90 passes uint8 KV storage
      to the FlashInfer 0.7.0.post1 fa3 MLA plan(), which rejects it; SGLang 0.5.20 does not support FP8 KV on SM90
    fp8_tp1: FP8 weights (about 299 GiB) do not fit on one GPU
    gb200_tp8: TP8 on GB200 spans two 4-GPU nodes (cross-node, out of scope)

  campaign_labels: [source_campaign_id, source_campaign_path, producer_job_id]

documents:
  provenance: provenance
  source_sidecar: source_metadata

let:
  # The archive checks that such a table is some rows of its parent, with the same evidence.
  derived: has(sidecar.derived_from_submission)
  model: models[identity.model_path]
  backend: backends[identity.backend]
  system: systems[identity.system]
  campaign: campaigns[provenance.campaign]
  vllm: identity.backend == 'vllm'
  sglang: identity.backend == 'sglang'
  multi_gpu: "!has(campaign.system)"
  image: backend.images[system.cpu]
  selector_fields: identity_fields + backend.identity_fields
  selector: pick(identity, selector_fields)
  system_file: "'systems.' + identity.system + '.yaml'"
  # For each phase: the first job, then those that filled its gaps.
  phase_jobs: provenance.runs.calibration.transformMap(phase, run, [run.job] + run.?supplement_jobs.orValue([]))
  # A table that joins several runs names each of them, with its rows and the hash of its raw output.
  joined: has(provenance.collection_jobs) || has(provenance.calibration_sources)
  jobs: "joined ? provenance.collection_jobs : phase_jobs.map(phase, phase_jobs[phase]).flatten()"

# One current table for each leaf of the dataset.
slot: table.leaf

rules:
  table:
    - name: model
      one_of: {identity.model_path: models}
      message: the policy admits no other model
    - name: system
      one_of: {identity.system: systems}
      message: the policy admits no other system
    - name: backend
      one_of: {identity.backend: backends, identity.backend_version: backend.versions}
      message: other backends and versions have not been reviewed
    - name: measurement-method
      expect: {identity.*: backend.labels, sidecar.*: backend.labels}
      message: each backend has one measurement policy, timing boundary and state protocol
    - name: repetitions
      expect: {identity.*: repeats}
      message: a latency is the median of a fixed number of passes
    - name: topology
      expect: {identity.*: topology, identity.moe_tp: identity.tp}
      one_of: {identity.tp: tp_sizes}
      require: identity.?dcp.orValue(1) == 1
      at: identity.dcp
      message: only pure tensor parallelism is admitted
    - name: kv-dtype
      expect: {identity.kv_cache_dtype: system.kv_dtype, identity.fmha_quant_mode: system.kv_dtype}
      message: the system decides the KV cache's type
    - name: nvfp4-on-hopper
      require: model.precision != 'nvfp4' || system.generation != 'hopper'
      at: identity.system
      message: NVFP4 on Hopper is a design exclusion
    - name: fp8-tp1
      require: model.precision != 'fp8' || identity.tp != 1
      at: identity.tp
      message: FP8 on one GPU is a design exclusion
    - name: gb200-tp8
      require: identity.system != 'gb200' || identity.tp != 8
      at: identity.tp
      message: TP8 on GB200 is a design exclusion
    - name: precision
      severity: warning
      require: identity.weight_quantization.startsWith(model.precision)
      at: identity.weight_quantization
      message: that is not the precision of this model's weights
    - name: execution-profile
      expect: {identity.execution_profile: "'full'"}
      message: the whole model must have run
    - name: model-config
      require: size(identity.model_config_sha256) == 64 && identity.model_config_sha256.matches('^[0-9a-f]*$')
      at: identity.model_config_sha256
      message: it must be the SHA-256 of the model's configuration
    - name: identity-columns
      require: size(selector) == size(selector_fields) || selector_fields.all(name, identity[name] != null)
      message: each identity column needs a value

    - name: import-policy
      expect: {sidecar.import_policy: import_policy, sidecar.*: schema}
      message: the sidecar must be the dataset's, for this policy
      hint: build it from the collector's with "fpm prepare"
    - name: selector
      expect: {sidecar.configuration_selector: selector}
      message: the selector is the table's identity, no more and no less
    - name: model-revision
      expect: {sidecar.model_revision: model.revision}
      message: the model's revision is pinned
    - name: latency-labels
      expect:
        sidecar.row_measurement_policy_label: backend.labels.measurement_policy
        sidecar.latency_ms_policy: backend.labels.measurement_policy
        sidecar.row_label_describes_latency_ms: true
      message: the sidecar must say that the rows' label describes latency_ms
    - name: serving-configuration
      expect: {sidecar.*: serving}
      message: the engine times itself, in its default serving configuration with prefix caching on
    - name: no-holdout
      expect: {sidecar.*: calibration_only}
      message: calibration is never evaluation truth, and holds no held-out observation
    - name: admission
      one_of: {sidecar.admission: tiers}
      message: the sidecar must say what the table is fit for
    - name: producer
      when: has(sidecar.producer_provenance)
      require: >-
        type(sidecar.producer_provenance) == map &&
        type(sidecar.producer_provenance.?aic_revision.orValue(null)) in [string, null_type]
      at: sidecar.producer_provenance
      message: it must be an object whose aic_revision is text or null

    - name: required-roles
      require: required_roles.all(role, size(evidence[role]) > 0)
      at: evidence
      message: a table needs a supporting file for each of the roles source_metadata, provenance, consumer_system_configuration, evaluation_support and source_license
      hint: add the file with "fpm prepare --evidence ROLE=FILE"
    - name: single-roles
      require: single_roles.all(role, !(role in evidence) || size(evidence[role]) == 1)
      at: evidence
      message: only one file may have the role source_metadata, provenance or consumer_system_configuration
    - name: evidence-in-leaf
      expect: {table.evidence_leaf: table.leaf}
      message: the supporting files must lie in the leaf of this configuration
    - name: system-file
      when: has(evidence.consumer_system_configuration)
      require: evidence.consumer_system_configuration[0].path.endsWith('/' + system_file)
      at: evidence
      message: the consumer_system_configuration file must be named systems.SYSTEM.yaml, for the table's system
    - name: source-sidecar
      expect:
        sidecar.source_metadata_sha256: evidence.source_metadata[0].sha256
      message: the collector's own sidecar is kept unchanged
    - name: source-table
      when: "!derived"
      expect: {source_sidecar.parquet_sha256: table.sha256}
      message: the collector's own sidecar for this table is kept unchanged

    - name: campaign
      one_of: {provenance.campaign: campaigns}
      message: the policy's constants list each campaign
    - name: campaign-backend
      require: campaign.backend == identity.backend
      at: provenance.campaign
      message: that campaign ran another backend
    - name: campaign-system
      severity: warning
      require: multi_gpu || campaign.system == identity.system
      at: provenance.campaign
      message: that campaign ran on another system
    - name: provenance-system
      when: has(provenance.system)
      expect: {provenance.system: identity.system}
      message: the provenance is of this table's system
    - name: source-revision
      require: size(provenance.source_revision) == 40 && provenance.source_revision.matches('^[0-9a-f]*$')
      at: provenance.source_revision
      message: it must be the commit of the code that collected the table
    - name: campaign-revision
      severity: warning
      expect: {provenance.source_revision: campaign.revision}
      message: this is not the campaign's usual revision, so the review record must pin it
    - name: calibration-runs
      require: >-
        size(provenance.runs.calibration) == size(table.phase_rows) &&
        table.phase_rows.all(phase, type(provenance.runs.calibration[phase].job) == string)
      at: provenance.runs.calibration
      message: each phase of the table needs its calibration job
    - name: jobs
      require: sidecar.collector_attempt_ids.sort() == jobs.sort()
      at: sidecar.collector_attempt_ids
      message: these must be the provenance's calibration jobs, or its collection_jobs where phases share a job
    - name: joined-jobs
      when: joined
      require: >-
        sets.equivalent(provenance.calibration_sources.map(s, s.job), provenance.collection_jobs) &&
        phase_jobs.all(phase, sets.contains(provenance.collection_jobs, phase_jobs[phase]))
      at: provenance.collection_jobs
      message: each calibration job is a collection job, and each of those has its calibration_sources entry
    - name: joined-rows
      when: joined
      require: >-
        provenance.calibration_sources.all(s, type(s.rows) == int && s.rows > 0) &&
        sum(provenance.calibration_sources.map(s, s.rows)) >= table.rows &&
        (derived || sum(provenance.calibration_sources.map(s, s.rows)) == table.rows)
      at: provenance.calibration_sources
      message: the sources' rows must be positive, and add up to the table's
    - name: joined-hashes
      when: joined
      require: sets.equivalent(provenance.calibration_sources.map(s, s.native_raw_sha256), sidecar.source_native_primary_sha256s)
      at: sidecar.source_native_primary_sha256s
      message: these must be the native_raw_sha256 values of the provenance's calibration_sources

    - name: sglang-allocator
      when: sglang
      expect:
        identity.sglang_allocator_max_split_size_mb: backend.max_split_size_mb
        sidecar.sglang_allocator_max_split_size_mb: backend.max_split_size_mb
      message: the allocator's split size is pinned
    - name: sglang-memory
      when: sglang
      expect: {provenance.serving_configuration.sglang_mem_fraction_static: sidecar.sglang_mem_fraction_static}
      require: sidecar.sglang_mem_fraction_static > 0 && sidecar.sglang_mem_fraction_static <= 1
      at: sidecar.sglang_mem_fraction_static
      message: the sidecar and the provenance give one memory fraction, above 0 and at most 1
    - name: sglang-image
      when: sglang && multi_gpu
      expect: {sidecar.sglang_image: image, provenance.serving_configuration.image: image}
      message: the image is pinned for each CPU architecture
    - name: vllm-runtime
      when: vllm
      expect:
        sidecar.*: backend.settings
        sidecar.vllm_image: image
        sidecar.vllm_framework_source: backend.source
        provenance.serving_configuration.image: image
        provenance.serving_configuration.framework_source: backend.source
      message: the source and the cache settings are pinned, and so is the image for each CPU architecture
    - name: vllm-memory
      when: vllm && multi_gpu
      expect: {provenance.serving_configuration.gpu_memory_utilization: sidecar.vllm_gpu_memory_utilization}
      require: sidecar.vllm_gpu_memory_utilization > 0 && sidecar.vllm_gpu_memory_utilization <= 1
      at: sidecar.vllm_gpu_memory_utilization
      message: the sidecar and the provenance give one memory utilisation, above 0 and at most 1
    - name: seeded-input
      when: multi_gpu
      expect: {provenance.input_source: sidecar.input_source}
      require: sidecar.input_source.startsWith(seeded_input) && !sidecar.input_source.substring(size(seeded_input)).matches('^[0-9]')
      at: sidecar.input_source
      message: the sidecar and the provenance both name the seeded token generator, with its pinned seed
    - name: exclusions
      when: multi_gpu
      expect: {provenance.exclusions.design_exclusions: design_exclusions}
      require: exclusion_lists.all(name, type(provenance.exclusions[name]) == list)
      at: provenance.exclusions
      message: the provenance records the design exclusions and four lists of points left out, even if empty

  rows:
    - name: real-kv
      require: row.?kv_seed_regime.orValue('') != 'fake_fallback'
      at: row.kv_seed_regime
      message: the KV cache must hold real tokens
    - name: global-warmup
      expect: {row.global_warmup_iterations: 0}
      message: each point has its own warm-up, and the run has none
    - name: row-job
      severity: warning
      when: has(row.collector_attempt_id) && has(sidecar.collector_attempt_ids)
      one_of: {row.collector_attempt_id: sidecar.collector_attempt_ids}
      message: the sidecar should list the job of every row

  record:
    - name: record-deployment
      expect:
        record.backend: identity.backend
        record.precision: model.precision
        record.tp: identity.tp
        record.phase_rows: table.phase_rows
      message: the record must describe this table
    - name: record-system
      require: record.?system.orValue(default_system) == identity.system
      at: record.system
      message: the record must name the table's system; without one it means the default
    - name: record-campaign
      require: record.?campaign.orValue(backend.default_campaign) == provenance.campaign
      at: record.campaign
      message: the record must name the provenance's campaign; without one it means the backend's default
    - name: record-revision
      require: record.?source_revision.orValue(campaign.revision) == provenance.source_revision
      at: record.source_revision
      message: the record must pin the provenance's source revision; without one it means the campaign's
    - name: record-jobs
      require: "record.jobs.transformMap(phase, job, type(job) == string ? [job] : job) == phase_jobs"
      at: record.jobs
      message: these must be the provenance's calibration jobs, phase by phase and in order
    - name: record-collection-jobs
      when: joined || has(record.collection_jobs)
      require: record.collection_jobs.sort() == provenance.collection_jobs.sort()
      at: record.collection_jobs
      message: the record and the provenance list the same collection jobs
    - name: record-sglang-memory
      when: sglang
      expect: {record.sglang_mem_fraction_static: sidecar.sglang_mem_fraction_static}
      message: the record states the memory setting that was reviewed
    - name: record-vllm-memory
      when: vllm && multi_gpu
      expect: {record.vllm_gpu_memory_utilization: sidecar.vllm_gpu_memory_utilization}
      message: the record states the memory setting that was reviewed
    - name: record-vllm-runtime
      when: has(record.vllm_runtime)
      expect:
        record.vllm_runtime: pick(sidecar, ['vllm_image', 'vllm_framework_source', 'mamba_cache_mode', 'prefix_match_unit', 'collection_rule'])
      message: a pinned runtime must be the sidecar's
    - name: record-admission
      require: record.?admission.orValue('serving') == sidecar.admission && tier == sidecar.admission
      at: record.admission
      message: a table is admitted at the tier that its sidecar states; a record without one means serving
    - name: record-gpu-family
      when: has(record.gpu_family)
      require: type(record.gpu_family) == string && record.gpu_family != ''
      at: record.gpu_family
      message: it must be non-empty text

  checkout:
    - name: one-table
      require: size(manifest.fpm) == 1
      at: manifest.fpm
      message: a leaf has one calibration table
    - name: snapshot-identity
      expect:
        manifest.*: listing.identity
        measurement_manifest.*: listing.identity
        catalog_record.*: listing.identity
        index_row.*: listing.identity
      message: manifests and catalogs repeat what the table, its sidecar and its review record say
    - name: evidence-date
      expect:
        measurement_manifest.evidence_date: manifest.evidence_date
        catalog_record.evidence_date: manifest.evidence_date
        index_row.evidence_date: manifest.evidence_date
      require: type(manifest.evidence_date) == string
      at: manifest.evidence_date
      message: a snapshot has one evidence date
    - name: producer-identity
      expect:
        manifest.provenance.*: pick(listing.provenance, ['source_revision', 'producer_revisions', 'producer_identity_missing'])
        measurement_manifest.provenance: manifest.provenance
      require: has(manifest.aisim_commit)
      at: manifest.aisim_commit
      message: both manifests give the reviewed source revision, and the producer that the sidecar names
    - name: catalog-record
      expect: {catalog_record.*: listing.file}
      message: the catalog describes the table's bytes and where they came from
    - name: no-truth
      expect:
        manifest.measurements.file_count: 0
        measurement_manifest.files: "[]"
        measurement_manifest.collection_runs: "[]"
      message: a calibration snapshot publishes no held-out measurements as truth
    - name: no-campaign-labels
      require: >-
        [manifest, manifest.provenance, measurement_manifest, measurement_manifest.provenance, catalog_record, index_row]
        .all(fields, !campaign_labels.exists(label, label in fields))
      at: manifest
      message: >-
        source_campaign_id, source_campaign_path and producer_job_id belong in the provenance file, and not in this
        snapshot's manifests or catalog entries

# The review record that "fpm review" drafts, besides backend, system, tp, phase_rows and admission.
record:
  precision: model.precision
  campaign: provenance.campaign
  source_revision: "provenance.source_revision == campaign.revision ? null : provenance.source_revision"
  jobs: "phase_jobs.transformMap(phase, ids, size(ids) == 1 ? ids[0] : ids)"
  collection_jobs: provenance.?collection_jobs
  sglang_mem_fraction_static: sidecar.?sglang_mem_fraction_static
  vllm_gpu_memory_utilization: sidecar.?vllm_gpu_memory_utilization

# What manifests and catalogs say of a table, where the files do not.
listing:
  gpu_family: record.?gpu_family.orValue(system.gpu_family)
  source_repository: "'https://github.com/ai-dynamo/aisimulate'"
  source_revision: provenance.source_revision
  source_kind: "'source_qualified_native_calibration'"

prepare:
  names:
    provenance: "'provenance.json'"
    consumer_system_configuration: system_file
  derive:
    import_policy: import_policy
    configuration_selector: selector
    model_revision: model.revision
    timing_boundary: identity.timing_boundary
    state_protocol: identity.state_protocol
    timing_source: serving.timing_source # the timing boundary says so
    row_measurement_policy_label: identity.measurement_policy
    latency_ms_policy: identity.measurement_policy
    row_label_describes_latency_ms: true # the same collector wrote both
    input_source: provenance.?input_source
    source_native_primary_sha256s: "joined ? provenance.calibration_sources.map(s, s.native_raw_sha256).sort() : null"
    sglang_allocator_max_split_size_mb: identity.?sglang_allocator_max_split_size_mb
    sglang_image: "sglang ? provenance.serving_configuration.?image : dyn(null)"
    sglang_mem_fraction_static: provenance.serving_configuration.?sglang_mem_fraction_static
    vllm_image: "vllm ? provenance.serving_configuration.?image : dyn(null)"
    vllm_framework_source: "vllm ? provenance.serving_configuration.?framework_source : dyn(null)"
    vllm_gpu_memory_utilization: "vllm ? provenance.serving_configuration.?gpu_memory_utilization : dyn(null)"
    mamba_cache_mode: provenance.serving_configuration.?mamba_cache_mode
    prefix_match_unit: provenance.serving_configuration.?prefix_match_unit
    collection_rule: provenance.serving_configuration.?collection_rule
  claims:
    - {field: admission, asks: "what is the table fit for? (serving or development)"}
    - {field: serving_configuration, asks: "did the engine run in its default serving configuration? (true or false)"}
    - {field: prefix_caching, asks: "was prefix caching on? (true or false)"}
    - {field: independent_evaluation_truth, asks: "do these rows serve as evaluation truth? (true or false)"}
    - {field: heldout_observations_used_for_calibration, asks: "are any held-out observations among these rows? (true or false)"}
    - {field: mamba_cache_mode, when: vllm, asks: "which Mamba cache mode did vLLM run with? (the policy admits align)"}
    - {field: prefix_match_unit, when: vllm, asks: "in how many tokens were prefixes matched? (the policy admits 4)"}
    - {field: collection_rule, when: vllm, asks: "on which grid were the prefill points? (the policy admits kpool_align4)"}

withdrawn:
  0111f283c0236a472236b33411c7197b560c0e3725695fb13b9e0b15fff99990:
    "superseded: decode job 904065 had a passing 1 ms step at batch 1 that the rerun, job 910726, did not show"
  07f328746e3e299864af6c1c58d4decef562ae0612870eb10c7310ec348c227d: &timer
    "withdrawn: a custom timer counted host work, which made long-context, large-batch passes look up to four times slower"
  0994819af4a75910eb3bf5857c0f4675aec5af7c6ebb227e944631153a163e17: *timer
  149addaa9f405755916678fa342717da1d93106379df78664fb870ba1c916cf4: *timer
  266a1efe4d8392d32ae260c234ba904f11e89d69e694c84be9f4498f8dcd5783: *timer
  2765f8a0270a5f4a479efc53db5fcaacd5131f76fab6bf75e24d3443330dc8c0: *timer
  2e3e4414c2ce8bf8ac4573830d015e4abba520daa8f591c67f446a2fc901a6e3: *timer
  30e1d7d5031d57d33f6b2c314d336757fd19f4bf21231d323f7128414c2a0258: *timer
  35776b56b27c6cbfc02578d0535f698cdeff6476fb21bbb9a63564beece227f5: *timer
  62a9988aad157bbf7449fb61d8148669b68244d03dfcb856b80306e80a108eeb: *timer
  66023dc0be3f6e70662934508dea0c3a59a6b2dee362c6b7560079d5f26768da: *timer
  68af04fea2e8f66b8c8b38a508cbe51e6058c7a87a7c07935d47f61c4a2a5da9: *timer
  762b5c030c8bf189d76b26b502e474cb0f30ac28c42cc0c9f3264e4de4aae679: *timer
  78ead149f368245a6baaa90ff4e99199694547bd4eda335c91e220a25c43049f: *timer
  7e8749e473e2b5ea16581805cc296a7c589ef0427a675767a495ef754600ca56: *timer
  9ab63cc062ff51eb1ca66f6b01b40bf9465d6cccfcdc289d8279c30a9b9dac08: *timer
  a6de7d6ec55984f5c9c1ea3117fa95402922ac8cee7f63b15a217ee83ddb17bc: *timer
  a92aa4030711ee7606bbb52c86659567baa4fddb0b5214d94de353919e6175b4: *timer
  0c8c9edda3854edf27bfb53b9c614797004e45c8aa787bea809fcbb13535f329: &patched
    "withdrawn: measured on a patched vLLM 0.30.0; tables from stock 0.31.0 took its place"
  eb025e0183c9b15675b0e718859cb7050cccd049b1477cbfdfe91e9f47207567: *patched
  f31e9d412096d92b4bed3db8c93b82f7daa7b76fa4511416cf05d6c55199c236: *patched
  f7cd5c5a8fd207ba8f4e57002020ab81eb73f9968b39b3f07e19dd466b0d779f: *patched
  e75fd1e15bddec1d9a2952f113b2015130e71284fc7ac5934d38d50c009e5419:
    "superseded: an experimental B300 grid, whose rows live on in the expanded table"
