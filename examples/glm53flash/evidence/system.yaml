# Synthetic test data. The latencies come from a formula; nothing was measured.
data_dir: data/h200_sxm
gpu:
  mem_bw: 4800000000000
