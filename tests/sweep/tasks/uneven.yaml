group: uneven
task: [many_sums, short_sums, rare_sums]
aggregate_metric_list: [{metric: exact_match, weight_by_size: true, filter_list: strict}]
