units = ['follower']
