units = ['autoscaler', 'cpu_gauge', 'eviction', 'pool_plan', 'pool_size', 'verdict']
