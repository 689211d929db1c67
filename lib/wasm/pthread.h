/* A module has one thread, and so nothing to lock or to wait for. */
#ifndef DCTILE_WASM_PTHREAD_H
#define DCTILE_WASM_PTHREAD_H

#define pthread_mutex_t int
#define pthread_cond_t int
#define PTHREAD_MUTEX_INITIALIZER 0
#define PTHREAD_COND_INITIALIZER 0
#define pthread_mutex_lock(lock) ((void)(lock))
#define pthread_mutex_unlock(lock) ((void)(lock))
#define pthread_cond_broadcast(condition) ((void)(condition))
#define pthread_cond_wait(condition, lock) __builtin_trap()

#endif
