# Python compiles this file at every start, so the rest is in _kaon, precompiled.
import gc
import marshal
import sys
from _frozen_importlib_external import MAGIC_NUMBER

gc.disable()  # until the runtime has loaded: all of it is there to stay
folder = __file__.rpartition("/")[0]
del __file__  # or multiprocessing would run this file again in its children
with open(folder + "/precompiled", "rb", 0) as image:
    if image.read(4) == MAGIC_NUMBER:
        exec(*marshal.loads(image.read()))
sys.path.append(folder)
__import__("_kaon")
sys.path.pop()
__import__("_kaon.main").main.main()
