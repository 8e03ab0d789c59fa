units = ['follower', 'leadership']
