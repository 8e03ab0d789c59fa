/* tls_cipher.h: the server's side of TLS on one connection. Loop thread only. */
#pragma once

#include <openssl/types.h>

#include "http/cipher.h"

/* Borrows context. It costs next to nothing until the client's first record is whole. */
struct cipher *tls_cipher_new(SSL_CTX *context);
