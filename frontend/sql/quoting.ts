export function quotedName(name: string): string {
  return `\`${name.replaceAll('`', '``')}\``;
}

export function quotedString(text: string): string {
  return `'${text.replace(/['\\]/g, '\\$&')}'`;
}
