units = ['autoscaler', 'eviction', 'pool_size']
