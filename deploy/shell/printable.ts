// Stored text must not reach a terminal as control sequences, nor turn the text around it back to front.

const CONTROLS = /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;

function escaped(control: string): string {
  const code = control.charCodeAt(0);
  if (control === '\n') return '\\n';
  // JSON has escaped the lower ones already, and the longer form keeps it valid.
  return code < 32 ? `\\x${code.toString(16).padStart(2, '0')}` : `\\u${code.toString(16).padStart(4, '0')}`;
}

export function printable(text: string): string {
  return text.replace(CONTROLS, escaped);
}

export function printableLines(text: string): string {
  return text.replace(CONTROLS, (control) => (control === '\n' ? control : escaped(control)));
}
