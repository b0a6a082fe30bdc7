/** The header for the credentials in a frontend's URL. A password without a user is a token. */
export function authorizationOf({ username, password }: URL): Record<string, string> {
  const [user, secret] = [username, password].map(decodeURIComponent);
  if (user) return { authorization: `Basic ${Buffer.from(`${user}:${secret}`).toString('base64')}` };
  return secret ? { authorization: `Bearer ${secret}` } : {};
}

export function withCredentials(
  url: URL,
  { user, password, token }: Readonly<{ user?: string; password?: string; token?: string }>,
): URL {
  const given = new URL(url);
  if (user && !given.username) given.username = encodeURIComponent(user);
  // Whoever gives only a password means the user that GREBE_ADMIN_PASSWORD makes.
  if (password && !given.username) given.username = 'admin';
  if (!given.password) given.password = encodeURIComponent(password || token || '');
  return given;
}
