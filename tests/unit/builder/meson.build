units = ['credentials', 'job_spec', 'lines', 'queue', 'secrecy', 'verdict']
