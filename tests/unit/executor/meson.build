units = ['autoscaler', 'cpu_gauge', 'eviction', 'pool_size']
