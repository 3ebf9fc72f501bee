// UTF-8, without TextEncoder and TextDecoder, which an AudioWorklet lacks.

/** @param {string} text */
export function encode(text) {
  return Uint8Array.from(unescape(encodeURIComponent(text)), (letter) => letter.charCodeAt(0));
}

/**
 * Bytes that are not UTF-8 become one character each.
 * @param {Uint8Array} bytes
 */
export function decode(bytes) {
  const letters = Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");
  try {
    return decodeURIComponent(escape(letters));
  } catch {
    return letters;
  }
}
