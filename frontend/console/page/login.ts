import { GrebeError } from '../../../core/errors.ts';
import { catalogs } from './data/catalog.ts';
import { useLogin } from './data/server.ts';
import { fill, h } from './ui/dom.ts';
import { errorBox } from './ui/widgets.ts';

export function brand(): HTMLElement {
  return h('div', { class: 'brand' }, h('img', { src: 'console/icon.svg', alt: '' }), 'Grebe');
}

/** Resolves to the user's name, which is empty on a server that asks for none. */
export async function logIn(): Promise<string> {
  // Any other failure is shown by the page, where it happens again.
  const isOpen = await catalogs().then(
    () => true,
    (error) => GrebeError.from(error).code !== 'UNAUTHENTICATED',
  );
  return isOpen ? '' : new Promise(showForm);
}

function showForm(done: (user: string) => void): void {
  const user = h('input', { name: 'user', autocomplete: 'username', autocapitalize: 'off', required: true });
  const password = h('input', { name: 'password', type: 'password', autocomplete: 'current-password', required: true });
  const problem = h('div');
  const onsubmit = (event: Event): void => {
    event.preventDefault();
    const login = { user: user.value.trim(), password: password.value };
    useLogin(login);
    catalogs().then(
      () => done(login.user),
      (error) => {
        fill(problem, errorBox(error));
        password.select();
      },
    );
  };
  const fields = [h('label', {}, 'User', user), h('label', {}, 'Password or token', password)];
  const submit = h('button', { type: 'submit', class: 'button primary' }, 'Log in');
  fill(document.body, h('form', { class: 'login card', onsubmit }, brand(), fields, submit, problem));
  user.focus();
}
