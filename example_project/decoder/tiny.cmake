# A model that is small enough to test on the emulator.
set(LAYERS 2)
set(WIDTH 48)
set(HEADS 4)
set(KV_HEADS 2)
set(HEAD 16)
set(MLP 80)
set(VOCABULARY 96)
