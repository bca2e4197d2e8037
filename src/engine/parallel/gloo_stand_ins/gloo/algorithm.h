// See rendezvous/store.h.
