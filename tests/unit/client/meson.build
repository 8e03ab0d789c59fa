units = ['follower', 'leadership', 'lookup']
