# The hierarchy, with its sub-policies trained together on whole courses, under a random master.
extends: pirate-master
hierarchy: {trained: together}
