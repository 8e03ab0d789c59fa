units = ['pod_spec']
