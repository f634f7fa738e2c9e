export interface Replacement {
  old_string: string;
  new_string: string;
  replace_all?: boolean;
}

/** What a checked call of `Edit` asks for, in order, whichever form it has. */
export function replacementsOf(args: Partial<Replacement> & { edits?: Replacement[] }): Replacement[] {
  const { edits, old_string = '', new_string = '', replace_all } = args;
  return edits ?? [{ old_string, new_string, replace_all }];
}
